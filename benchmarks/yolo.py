"""Frame to mask beside Ultralytics' smallest segmentation models, at the same input size.

They are built from their settings, with random weights, so nothing is downloaded. Ultralytics is
AGPL, so it stays out of the package and its extras: pip install ultralytics nncf
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import openvino

from benchmarks.common import Figures, medians_ms, on_frames, validation_frames, yardstick
from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.cpu.openvino_cpu import CORE, compile_file_for_cpu
from robustsurg_deploy.support.arrays import Array, Image, Size

TASKS = {"yolo26n-seg": "segment", "yolo26n-sem": "semantic"}
STAY_OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0", "NNCF_CI": "1"}


def exported(name: str, classes: int, batches: list[Array], folder: Path) -> dict[str, Path]:
    """The folders of its OpenVINO models, by precision."""
    import nncf
    from ultralytics import YOLO

    model = YOLO(f"{name}.yaml")
    model.model = type(model.model)(f"{name}.yaml", nc=classes, verbose=False)
    model.save(folder / f"{name}.pt")
    size = batches[0].shape[2:]
    fp32 = Path(YOLO(folder / f"{name}.pt").export(format="openvino", imgsz=size))
    # Its own INT8 export calls NNCF too, but needs a labelled set.
    int8 = Path(shutil.copytree(fp32, folder / f"{name}_int8_openvino_model"))
    graph = CORE.read_model(fp32 / f"{name}.xml")
    quantised = nncf.quantize(
        graph, nncf.Dataset(batches), preset=nncf.QuantizationPreset.MIXED, subset_size=len(batches)
    )
    openvino.save_model(quantised, int8 / f"{name}.xml", compress_to_fp16=False)
    return {"fp32": fp32, "int8": int8}


def predictor(folder: Path, task: str, size: Size) -> Callable[[Image], object]:
    """With random weights, the instance model finds nothing, and so is spared making masks."""
    from ultralytics import YOLO

    model = YOLO(folder, task=task)
    return lambda frame: model.predict(frame, imgsz=size, verbose=False)


def network_alone(folder: Path, batch: Array) -> Callable[[int], object]:
    request = compile_file_for_cpu(str(next(folder.glob("*.xml")))).create_infer_request()
    return lambda index: request.infer([batch])


def measure(data: Path) -> Figures:
    frames = validation_frames(data)
    lite = Segmenter(backend="openvino")
    size = lite.description.input_size
    batches = [cv2.dnn.blobFromImage(frame, 1 / 255, size[::-1]) for frame in frames]
    small = cv2.resize(frames[0], size[::-1])[None]
    contenders = {
        "yardstick": yardstick(),
        "lite": on_frames(lite, frames),
        "tiny": on_frames(Segmenter("tiny", "openvino"), frames),
        "lite, network alone": lambda index: lite.engine.infer(small),
    }
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(STAY_OFFLINE, YOLO_CONFIG_DIR=folder)
        import ultralytics

        for name, task in TASKS.items():
            for precision, path in exported(name, len(lite.classes), batches, Path(folder)).items():
                contenders[f"{name} {precision}"] = on_frames(predictor(path, task, size), frames)
                contenders[f"{name} {precision}, network alone"] = network_alone(path, batches[0])
        times = medians_ms(contenders, 80)
    return {
        "ultralytics": ultralytics.__version__,
        "p50_ms": times,
        "yardsticks": {name: round(ms / times["yardstick"], 3) for name, ms in times.items()},
    }
