"""Programs in the style of its guides give Keras's numbers, from `scripts/acceptance keras`."""

import json
import sys
from pathlib import Path

import lockstep
import pytest
from run_keras_program import PROGRAMS, measure

EXPECTED = json.loads((Path(__file__).parent / "keras_programs/expected.json").read_text())


def assert_predictions(ours, theirs):
    assert ours.keys() == theirs.keys()
    if "values" not in theirs:
        for name in theirs:
            assert_predictions(ours[name], theirs[name])
        return
    assert ours["shape"] == theirs["shape"]
    assert ours["values"] == pytest.approx(theirs["values"], abs=1e-4)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_runs_with_its_import_changed(program, monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", lockstep)
    ours, theirs = measure(program), EXPECTED[program.stem]
    assert ours["weights"] == theirs["weights"]
    assert_predictions(ours["predictions"], theirs["predictions"])
    assert ours["scores"] == pytest.approx(theirs["scores"], abs=1e-4)
    assert ours["listed"] == pytest.approx(theirs["listed"], abs=1e-4)
