"""The programs of examples/python, made small, on 8 replicas."""

import re
import sys
from pathlib import Path

import lockstep
import nbclient
import nbformat
import pandas as pd
import pytest
from conftest import ROOT, run

EXAMPLES = ROOT / "examples/python"


def example(name, *arguments, strategy="cpu:8"):
    return run(sys.executable, EXAMPLES / f"{name}.py", *arguments, "--strategy", strategy).stdout


def numbers_in(text):
    return [float(number) for number in re.findall(r"\d+\.\d+", text)]


@pytest.fixture
def records(test_data):
    return test_data / "flowers/tfrecords-jpeg-192x192"


def test_the_custom_loop_learns_as_on_one_replica(records):
    several, one = (
        numbers_in(example("custom_loop", records, "--epochs=2", strategy=s))
        for s in ("cpu:8", "cpu")
    )
    assert several[0] == pytest.approx(one[0], abs=1e-3)
    # The largest of the five classes is a quarter of the photos.
    assert several[-1] > 0.45


def test_xception_gets_the_same_bits_wherever_it_is_compiled(records):
    def trained(*arguments):
        example(
            "flowers", records, "--weights=none", "--size=32", "--epochs=1", "--steps=2", *arguments
        )
        return Path("xception.safetensors").read_bytes()

    assert trained("--compile=inside") == trained("--compile=outside")
    assert pd.read_csv("submission.csv").id.nunique() == 333


def test_three_heads_reach_their_score(test_data):
    job = test_data / "cases/job_three_heads"
    example("graphemes", job, "--shape", 16, 28, "--weights=none", "--epochs=40", "--rate=0.003")
    ours, solution = pd.read_csv("submission.csv"), pd.read_csv(job / "solution.csv")
    assert list(ours.row_id) == list(solution.row_id)
    assert (ours.target == solution.target).mean() >= 0.95


def test_delf_logs_from_inside_its_step(photos):
    example(
        "landmarks",
        photos,
        "run",
        "--backbone=resnet18",
        "--weights=none",
        "--size=32",
        "--steps=3",
    )
    (events,) = Path("run/logs").iterdir()
    for tag in (b"loss/reconstruction", b"sparsity/conv4", b"attention/scores"):
        assert events.read_bytes().count(tag) == 3
    assert b"attention/images" in events.read_bytes()
    assert lockstep.Run("run").retrieve(photos, photos).scores["map"] > 0.9


def test_the_iris_scan_keeps_its_best_model():
    printed = example("iris_scan", ROOT / "examples/iris.csv", "scan")
    trials = pd.read_csv("scan/trials.csv")
    assert list(trials.status) == ["done"] * 4
    assert numbers_in(printed)[-1] == pytest.approx(trials.val_loss.min(), abs=1e-5)


def test_the_notebook_shows_a_bar_and_the_report(photos, monkeypatch):
    Path("weights").mkdir()
    Path("weights/config.json").write_text('{"architecture": "convnext_atto"}')
    backbone = lockstep.applications.Backbone("convnext_atto", weights=None, pooling="auto")
    backbone.export("weights/model.safetensors", "timm")
    monkeypatch.setenv("PHOTOS", str(photos))
    monkeypatch.setenv("WEIGHTS", "weights")

    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *rest)

    Client(
        nbformat.read(EXAMPLES / "flowers.ipynb", 4), extra_arguments=["--transport=ipc"]
    ).execute()
    assert any("<progress" in page for page in shown)
    assert any("<iframe" in page and "onfusion" in page for page in shown)
