import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy import Classifier
from robustsurg_deploy.data.patches import open_patches
from robustsurg_deploy.evaluation.metrics import classification_scores
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.classification.patches import split_source
from robustsurg_deploy.training.recipe import ClassificationRecipe
from tests.helpers.fake_gpu import tensorrt_faults
from tests.helpers.paths import ROOT
from tests.helpers.runs import history

METHODS = ROOT / "training/condisr/methods"
HEADER = ",patient,node,x_coord,y_coord,tumor,slide,center,split"
SMALL = [
    "weights=null",
    "input_size=[32, 32]",
    "schedule={batch_size: 8, epochs: 1, steps_per_epoch: 25}",
]
SMALL = [each for setting in SMALL for each in ("--set", setting)]


def patch(random, is_tumour, centre):
    """Tumour is striped across, the rest down; each centre has its own stain."""
    stripes = (
        60 * np.sin(np.arange(32) + random.uniform(0, 6))[:, None, None] * np.ones((32, 32, 3))
    )
    pixels = (stripes if is_tumour else stripes.swapaxes(0, 1)) + np.roll([150, 90, 120], centre)
    return PIL.Image.fromarray((pixels + random.normal(0, 5, pixels.shape)).astype(np.uint8))


@pytest.fixture(scope="module")
def camelyon(tmp_path_factory):
    """Two centres in the layout of Camelyon17-WILDS."""
    root, random, lines = tmp_path_factory.mktemp("camelyon"), np.random.default_rng(0), [HEADER]
    for row in range(48):
        centre, tumour = row // 24, row % 2
        slide = f"patient_{4 + centre:03d}_node_1"
        (root / "patches" / slide).mkdir(parents=True, exist_ok=True)
        patch(random, tumour, centre).save(
            root / "patches" / slide / f"patch_{slide}_x_{row}_y_7.png"
        )
        lines.append(
            f"{row},{4 + centre:03d},1,{row},7,{tumour},{centre},{centre},{int(row % 24 > 17)}"
        )
    (root / "metadata.csv").write_text("\r\n".join([*lines, ",,,", ""]), "utf-8-sig")
    return root


@pytest.fixture(scope="module")
def protocol(cli, camelyon, tmp_path_factory):
    out = tmp_path_factory.mktemp("protocol")
    command = "protocol", METHODS / "condisr.yaml", "--data", camelyon, "--out", out, *SMALL
    return out, command, cli(*command, "--seeds", 1).stdout


@pytest.fixture(scope="module")
def checkpoint(protocol):
    return protocol[0] / "condisr/centre_0/seed0/best.safetensors"


@pytest.fixture(scope="module")
def model(cli, checkpoint, camelyon):
    out = checkpoint.with_name("model.onnx")
    cli("export", "--ckpt", checkpoint, "-o", out, "--precision", "int8", "--calibrate", camelyon)
    return out


def test_accuracy_and_auc_worked_example():
    tumour = np.array([0.1, 0.6, 0.6, 0.9])
    scores = classification_scores(np.stack([1 - tumour, tumour], axis=1), np.array([0, 0, 1, 1]))
    assert scores == {"accuracy": 75, "auc": 87.5}


def test_the_protocol_tests_each_centre_on_the_others_and_does_not_repeat_itself(cli, protocol):
    out, command, table = protocol
    runs = json.loads((out / "results.json").read_text())["runs"]
    assert [(run["source"], run["patches"]) for run in runs] == [("0", {"1": 24}), ("1", {"0": 24})]
    assert all(run["auc"] > 90 for run in runs) and "from 1" in table and "AUC" in table
    columns = (out / "condisr/centre_0/seed0/history.csv").read_text()
    assert "cross_entropy,structure,style,reconstruction" in columns
    again = cli(*command, "--seeds", 1)
    assert again.stdout == table and "Training" not in again.stderr


@pytest.mark.parametrize(
    ("recipe", "losses"),
    [("plain", 1), ("three_views", 1), ("no_reconstruction", 3), ("../style/csu", 4)],
)
def test_each_baseline_trains_with_its_own_losses(cli, camelyon, tmp_path, recipe, losses):
    settings = *SMALL, "--set", "centre=1", "--set", "schedule.steps_per_epoch=2"
    cli("train", METHODS / f"{recipe}.yaml", "--data", camelyon, "--out", tmp_path, *settings)
    assert len(history(tmp_path)[0]) == losses + 3


def test_classify_labels_a_folder_in_batches_without_torch(model, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(5):
        patch(np.random.default_rng(number), number % 2, 0).save(tmp_path / f"in/={number}.png")
    (tmp_path / "in/broken.png").write_text("not an image")
    program = "import sys; sys.modules['torch'] = None; import robustsurg_deploy.__main__"
    arguments = ["classify", "in", "--model", model, "--batch-size", "2", "--pictures", "seen"]
    ended = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1
    assert ended.stderr.startswith("error: in/broken.png: not an image")
    rows = list(csv.DictReader(ended.stdout.splitlines()))
    assert [row["file"] for row in rows] == [f"'={number}.png" for number in range(5)]
    singly = [Classifier(model)(read_image(tmp_path / f"in/={n}.png")) for n in range(5)]
    assert [row["label"] for row in rows] == [result.label for result in singly]
    tumour = [float(row["p_tumour"]) for row in rows]
    assert tumour == pytest.approx([result.probabilities[1] for result in singly], abs=0.02)
    assert min(tumour[1::2]) > max(tumour[0::2])
    assert len(list((tmp_path / "seen").iterdir())) == 5


def test_back_ends_agree_on_a_batch_and_the_benchmark_times_it(cli, model, checkpoint):
    images = [np.array(patch(np.random.default_rng(n), n % 2, 0)) for n in range(3)]
    expected = [result.probabilities for result in Classifier(checkpoint, "torch").batch(images)]
    for backend in "openvino", "onnxruntime":
        found = [result.probabilities for result in Classifier(model, backend).batch(images)]
        assert np.allclose(found, expected, atol=0.1)
    assert not list(tensorrt_faults(model.read_bytes()))
    assert "frame to label" in cli("bench", "--model", model, "--frames", 2).stdout


def test_each_kind_of_model_is_refused_by_the_others_commands(
    refusal, model, checkpoint, phantom_data
):
    assert "use robustsurg-classify" in refusal("segment", "--demo", "--model", model)
    assert "use robustsurg-classify" in refusal(
        "eval", "--data", phantom_data, "--model", checkpoint
    )
    assert "use robustsurg-segment" in refusal("classify", phantom_data, "--model", "lite")


def test_bad_labels_and_images_name_their_file(refusal, camelyon, tmp_path):
    root = shutil.copytree(camelyon, tmp_path / "data")
    next(root.rglob("*_x_3_y_7.png")).write_bytes(b"")
    command = "train", METHODS / "plain.yaml", "--data", root, "--out", tmp_path / "run", *SMALL
    assert "x_3_y_7.png: not an image" in refusal(*command, "--set", "centre=0")
    assert "centre=NAME: 0, 1" in refusal(*command)
    (root / "metadata.csv").write_text(f"{HEADER}\n0,4,1,0,7,2,0,0,0\n")
    with pytest.raises(InputError, match=r"line 2: unknown label 2 for patch_patient_004.*\.png"):
        open_patches(root)


def test_folders_are_split_by_patient_and_a_stray_class_is_named(refusal, tmp_path):
    for name in [f"a/{label}/p{n}_{k}.png" for label in "xy" for n in range(4) for k in (0, 1)] + [
        "b/z/1.png"
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("RGB", (8, 8)).save(tmp_path / name)
    training, held_out = split_source(ClassificationRecipe(name="t", centre="a"), tmp_path)
    assert len(held_out) == 4 and not {p.patient for p in training} & {p.patient for p in held_out}
    command = "protocol", METHODS / "plain.yaml", "--data", tmp_path, "--out", tmp_path / "runs"
    assert "b/z/1.png: unknown label 'z'" in refusal(*command)


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_a_table_saved_with_another_delimiter_reads_the_same(camelyon, tmp_path, delimiter):
    (tmp_path / "patches").mkdir()
    table = (camelyon / "metadata.csv").read_bytes()
    (tmp_path / "metadata.csv").write_bytes(table)
    clean = open_patches(tmp_path)
    (tmp_path / "metadata.csv").write_bytes(table.replace(b",", delimiter.encode()))
    assert open_patches(tmp_path) == clean


def test_structure_and_style_part_during_training(cli, camelyon, tmp_path):
    longer = ["--set", "schedule={epochs: 4, steps_per_epoch: 6}", "--set", "centre=0"]
    cli("train", METHODS / "condisr.yaml", "--data", camelyon, "--out", tmp_path, *SMALL, *longer)
    first, *_, last = history(tmp_path)
    # The two losses are the distance between the views' structures, and minus that of their styles.
    assert float(last["structure"]) < float(first["structure"]) / 1.5
    assert -float(last["style"]) > max(-float(first["style"]), 5 * float(last["structure"]))
    structure, style = load_checkpoint(tmp_path / "last.safetensors")[0].gate().flatten(1)
    assert (structure > 0.9).sum() > 15 and (style > 0.9).sum() > 15
