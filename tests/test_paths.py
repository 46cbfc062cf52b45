"""Every function that takes a path takes one that starts with ~."""

import shutil
from pathlib import Path

import pytest

import vlab
from vlab import VlabError

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    return tmp_path


@pytest.mark.parametrize("name", ["mine", "mine.toml"])
def test_protocols_and_agents(name, home):
    (home / name).write_text('[[phases]]\ntrials = "3 A+"')
    assert vlab.check(f"~/{name}").protocol.cues == ("A",)
    (home / name).write_text('brain = "rw"')
    assert vlab.brain(Path("~", name)).name == "mine"


def test_code_is_the_same_module_by_either_path(home):
    brains = (vlab.brain(f"{root}/examples/forgetful.py:Forgetful") for root in ("~", home))
    assert len({type(agent.brain) for agent in brains}) == 1
    assert vlab.check("~/examples/yoked.py:yoked").protocol.procedure


def test_a_saved_run():
    trials = vlab.run("blocking", "rw", subjects=2, out="~/run").trials
    assert vlab.load("~/run").trials.equals(trials)
    assert vlab.run("~/run").trials.equals(trials)
    assert vlab.run("~/run/run.json").trials.equals(trials)
    assert len(vlab.analyze("~/run", protocol="~/run").claim_tests())


def test_data_and_designs(home):
    (home / "scores.csv").write_text("subject,phase,trial,response\n1,test,1,40\n2,test,1,60\n")
    (home / "animals.csv").write_text("subject,group\n1,a\n2,b\n")
    analysis = vlab.analyze(["~/scores.csv"], animals="~/animals.csv")
    assert analysis.trials["group"].to_list() == ["a", "b"]
    (home / "design.rw").write_text("One|3A+\n")
    assert vlab.import_("~/design.rw", "palms").protocol.cues == ("A",)


@pytest.mark.parametrize("read", [vlab.check, vlab.brain, vlab.load, vlab.analyze])
@pytest.mark.parametrize("path", ["~$locked.toml", "x" * 5000], ids=["no such user", "overlong"])
def test_an_odd_path_is_told_as_a_mistake(read, path):
    with pytest.raises(VlabError):
        read(path)
