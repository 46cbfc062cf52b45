"""Every prediction of every reference case. Each file names the program that gave its numbers."""

import tomllib
from pathlib import Path

import pytest
from one_rat import predictions

from vlab.brains.registry import brain_class


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("reference").glob("*.toml")), ids=lambda path: path.stem
)
def test_a_brain_matches_its_reference(path):
    reference = tomllib.loads(path.read_text(encoding="utf-8"))
    assert reference["cases"]
    for name, case in reference["cases"].items():
        brain = brain_class(reference["brain"])(**case.get("params", reference["params"]))
        expected = [float(value) for value in case["values"].split()]
        assert predictions(brain, case["trials"]) == pytest.approx(expected, abs=1e-9), name
