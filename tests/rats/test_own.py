import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

import vlab

EXAMPLE = Path(__file__).parents[2] / "examples/forgetful.py"
OWN = f"{EXAMPLE}:Forgetful"


def test_a_users_brain_without_fading_is_rescorla_wagner():
    own = vlab.run("blocking", vlab.brain(OWN, rate=0.16, fading=0)).trials
    assert own["prediction"].to_numpy() == pytest.approx(
        vlab.run("blocking", "rw").trials["prediction"].to_numpy()
    )
    vlab.testing.check_brain(vlab.brain(OWN).brain)


def test_a_users_brain_runs_on_workers_and_may_vary_between_rats():
    brain = vlab.brain(OWN, rate="uniform(0.1, 0.3)")
    one, two = (vlab.run("renewal", brain, subjects=3, jobs=jobs).trials for jobs in (1, 2))
    assert one.equals(two)
    assert one.filter(phase="training", trial=2)["prediction"].n_unique() == 9


def test_a_class_from_a_notebook_runs_on_workers():
    script = EXAMPLE.read_text() + (
        "import vlab\nprint(vlab.run('blocking', Forgetful, jobs=2).claims()['holds'].item())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


def test_a_record_runs_a_users_code_only_when_it_is_given_again(tmp_path):
    first = vlab.run("blocking", ["rw", vlab.brain(OWN, rate=0.05)], out=tmp_path)
    with pytest.raises(vlab.VlabError, match="a file may not run"):
        vlab.run(tmp_path / "run.json")
    assert vlab.run(tmp_path / "run.json", OWN).trials.equals(first.trials)
    assert vlab.load(tmp_path).brains == ["rw", "Forgetful"]


@attrs.frozen
class Faulty:
    fault: str = ""

    def start(self, world, keys):
        return np.zeros(len(keys))

    def predict(self, state, scene):
        if self.fault == "raises":
            raise KeyError("oops")
        return {"shape": state[:, None], "nan": state / 0, "nothing": None}.get(self.fault, state)

    def learn(self, state, scene, us):
        return None if self.fault == "forgets" else state


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", r"returned the shape \(12, 1\) for 12 rats"),
        ("nothing", "predict returned None"),
        ("nan", "trial 1 of 'pretraining' is nan.*fault=nan"),
        ("forgets", "learn returned None"),
        ("raises", r"raised KeyError: 'oops' \(at test_own.py, line \d+\)"),
    ],
)
def test_a_faulty_brain_is_named_with_its_fault(fault, message):
    with pytest.raises(vlab.VlabError, match=f"brain 'Faulty': .*{message}"):
        vlab.run("blocking", Faulty(fault))


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("class Mine: pass", ":Mien", "Write 'Mine'"),
        ("class Mine: pass", "", "needs a name after it"),
        ("class Mine: pass", ":Mine", "lacks start and predict and learn"),
        ("class Mine: start = predict = learn = print", ":Mine", "@attrs.frozen"),
        ("\n1 / 0", ":Mine", r"ZeroDivisionError.*b.py, line 2"),
        ("class Mine(", ":Mine", "SyntaxError"),
    ],
)
def test_a_file_that_is_no_brain_says_why(tmp_path, source, name, message):
    (tmp_path / "b.py").write_text(source)
    with pytest.raises(vlab.VlabError, match=message):
        vlab.brain(f"{tmp_path / 'b.py'}{name}")


def test_an_installed_package_adds_a_brain_by_entry_point(tmp_path):
    (tmp_path / "theirs.py").write_text(EXAMPLE.read_text())
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")

    def run(name):
        (info / "entry_points.txt").write_text(f"[vlab.brains]\n{name} = theirs:Forgetful\n")
        script = f"import vlab; print(vlab.run('blocking', {name!r}).brains)"
        return subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
        )

    assert run("forgetful").stdout == "['forgetful']\n"
    assert "two installed brains are called 'rw'" in run("rw").stderr


def test_a_users_file_imports_its_neighbours_on_workers_that_are_already_running(tmp_path):
    vlab.run("blocking", "rw", jobs=2)
    (tmp_path / "neighbour.py").write_text(EXAMPLE.read_text())
    (tmp_path / "b.py").write_text("from neighbour import Forgetful")
    assert vlab.run("blocking", f"{tmp_path / 'b.py'}:Forgetful", jobs=2).claims()["holds"].all()


def test_a_repeat_gives_recorded_parameters_only_to_brains_without_their_own(tmp_path):
    brains = [vlab.brain("rw", beta_on=0.1), vlab.brain(OWN, rate=0.7), "redish"]
    first = vlab.run("blocking", brains, subjects=1, out=tmp_path).record.agents
    assert vlab.run(tmp_path, ["rw", OWN]).record.agents == first[:2]
    (fast,) = vlab.run(tmp_path, vlab.brain(OWN, name="fast", rate=0.9)).record.agents
    assert (fast["name"], fast["params"]["rate"]) == ("fast", 0.9)


@attrs.frozen
class Squashed(Faulty):
    squash: object = np.tanh

    def predict(self, state, scene):
        return self.squash(state + 1)


def test_a_function_as_a_parameter_survives_a_repeat(tmp_path):
    first = vlab.run("blocking", Squashed, subjects=1, out=tmp_path)
    assert vlab.run(tmp_path, Squashed).trials.equals(first.trials)


def test_links_that_are_not_nodes_are_named():
    brain = attrs.frozen(type("Linked", (Faulty,), {"links": lambda *_: [("A", "US", 0.3)]}))
    with pytest.raises(vlab.VlabError, match="links must return"):
        vlab.run("blocking", brain).links()


def test_a_fit_of_a_users_brain_runs_when_its_code_is_given_beside_it(tmp_path):
    trials = vlab.run("blocking", vlab.brain(OWN, rate=0.4)).trials
    fit = vlab.fit(trials, OWN, free="Forgetful.rate", intervals=False, folds=0, out=tmp_path)
    with pytest.raises(vlab.VlabError, match="a file may not run"):
        vlab.run("blocking", tmp_path / "forgetful.toml")
    agent, rw = vlab.run("blocking", [tmp_path / "forgetful.toml", OWN, "rw"]).record.agents
    assert agent["params"] == fit.agents["Forgetful"].params and rw["name"] == "rw"
    assert agent["params"]["rate"] == pytest.approx(0.4, abs=0.1)
