"""Record the installed release's interface, and files that it writes. Run it once a release:

    python tests/promises/record_release.py

Weights repeat a short pattern and barely train, so that the archive is small.
"""

import os
import shutil
import tarfile
from pathlib import Path

import av
import interface
import numpy as np
import torch
import yaml
from typer.testing import CliRunner

import robustsurg_deploy
from robustsurg_deploy.cli.main import main
from robustsurg_deploy.data.model_labels import LabelIndex, write_model_labels
from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from robustsurg_deploy.training.loop import Trainer
from robustsurg_deploy.video.phantom import Phantom, write_phantom_dataset

FOLDER = Path("/tmp/release")  # the tests move what is stored about it
RECIPE = """
start_from: start.safetensors
input_size: [48, 64]
schedule: {learning_rate: 1.0e-30, momentum: 0, batch_size: 2, epochs: 2, steps_per_epoch: 1}
loss: {whitening_warmup_epochs: 0, whitening_frames: 4}
"""
# Most weights are frozen, since their momentum would not compress.
MUON_RECIPE = """
extends: recipe.yaml
schedule:
  optimizer: muon
  momentum: 0.9
  average_decay: 0.9
  frozen: ["encoder.*", "auxiliary.*", "instruments.*", "head.[til]*", "head.mixers.[12].*"]
"""


def run(*arguments, status=0):
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == status


def write_patterned_checkpoint(path):
    network, description = load_checkpoint("lite")
    pattern = torch.tensor([1.0, -1, -1, 1, 1, -1, 1, 1, -1, -0.5, -0.5])
    for weight in network.parameters():
        if weight.ndim > 1:
            values = pattern.repeat(weight.numel() // len(pattern) + 1)[: weight.numel()]
            weight.data = values.view(weight.shape) / weight[0].numel() ** 0.5
    save_checkpoint(path, network, description.changed(familiarity=(), scores={}))


def write_clip(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, width=128, height=96)
        for index in range(4):
            picture = Phantom(size=(96, 128)).draw(index / 25)[0]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))


def write_label_archive(path):
    index = LabelIndex(terms="t", sets=(("fat",), ("liver", "fat")), kinds=("hook",), credits={})
    mask = np.eye(4, dtype=np.uint8)
    write_model_labels(path, index, [("set/frame.webp", mask, 17 * mask)])


def write_files(recipes):
    shutil.copytree(recipes, "recipes", ignore=shutil.ignore_patterns("*.py", "*.zip", "*.md"))
    write_phantom_dataset(Path("data"), videos=3, frames=2, size=(48, 64))
    write_patterned_checkpoint(Path("start.safetensors"))
    Path("recipe.yaml").write_text(RECIPE)
    train = "train", "recipe.yaml", "--data", "data", "--out"
    run(*train, "finished")
    shutil.move("finished/best.safetensors", "model.safetensors")
    shutil.rmtree("finished")
    end_epoch = Trainer._end_epoch

    def interrupt(*arguments):
        end_epoch(*arguments)
        raise KeyboardInterrupt

    Trainer._end_epoch = interrupt
    run(*train, "run", status=130)
    Path("muon.yaml").write_text(MUON_RECIPE)
    run("train", "muon.yaml", "--data", "data", "--out", "muon_run", status=130)
    run("export", "--ckpt", "model.safetensors", "-o", "model.onnx")
    Path("archive").mkdir()
    write_clip("archive/case.mp4")
    outputs = "-o", "outputs", "--masks", "outputs", "--report", "outputs"
    run("segment", "archive", "--model", "model.onnx", "--opacity", "0.5", *outputs)
    alone = "-o", "alone/overlay.mp4", "--masks", "alone/masks.mkv", "--report", "alone/report"
    run("segment", "archive/case.mp4", "--model", "model.onnx", *alone)
    write_label_archive(Path("labels.zip"))
    run("eval", "--model", "model.onnx", "--data", "data", "--json", "scores.json")
    picture = Phantom(size=(96, 128)).draw(0)[0]
    logits = robustsurg_deploy.Segmenter("model.onnx", framing=False)(picture).logits
    np.savez("expected.npz", picture=picture, logits=logits)


if __name__ == "__main__":
    releases, version = Path(__file__).resolve().parent / "releases", robustsurg_deploy.__version__
    releases.mkdir(exist_ok=True)
    listing = yaml.safe_dump(interface.describe(), default_flow_style=None, width=100)
    (releases / f"{version}.yaml").write_text(listing)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    write_files(Path(robustsurg_deploy.__file__).parents[1] / "training")
    with tarfile.open(releases / f"{version}.tar.xz", "w:xz") as archive:
        archive.add(
            FOLDER, ".", filter=lambda member: member.replace(uname="", gname="", deep=False)
        )
    shutil.rmtree(FOLDER)
