from pathlib import Path
from typing import Annotated, Literal

import typer

from robustsurg_deploy.cli.common import Overwrite, as_program, parse_size, refuse_existing
from robustsurg_deploy.support.console import print_result
from robustsurg_deploy.support.errors import InputError, require_extra
from robustsurg_deploy.weights import is_checkpoint, resolve_model


def export(
    ckpt: Annotated[str, typer.Option(help="A checkpoint, or a bundled model's name.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: NAME.PRECISION.onnx, here.")
    ] = None,
    target: Annotated[
        Literal["onnx", "tensorrt", "tensorrt-rtx"],
        typer.Option("--format", help="The last two also build an engine; tensorrt needs a GPU."),
    ] = "onnx",
    precision: Annotated[
        Literal["fp32", "fp16", "int8"] | None,
        typer.Option(help="Default: fp32, or fp16 for tensorrt."),
    ] = None,
    size: Annotated[str | None, typer.Option(help="Input size, HEIGHTxWIDTH.")] = None,
    calibrate: Annotated[
        Path | None, typer.Option(help="Real frames: a dataset, a folder or a video.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fold a checkpoint and write it as one verified ONNX file."""
    require_extra("export", "Exporting")
    checkpoint = resolve_model(ckpt, checkpoint=True)
    precision = precision or ("fp32" if target == "onnx" else "fp16")
    out = out or Path(f"{checkpoint.stem}.{precision}.onnx")
    if out.is_file() and is_checkpoint(out):
        raise InputError(f"{out}: is a checkpoint; choose another output")
    refuse_existing(out, overwrite)
    engine_file = out.with_name(f"{out.name.removesuffix('.onnx')}.rtx.engine")
    if target == "tensorrt-rtx":
        require_extra("rtx", "--format tensorrt-rtx")
        refuse_existing(engine_file, overwrite)
    input_size = parse_size(size) if size else None
    from robustsurg_deploy.export.model_file import export_model
    from robustsurg_deploy.export.tensorrt_engine import finish_for_rtx, finish_for_tensorrt

    agreement = export_model(checkpoint, out, precision, input_size, calibrate)
    print_result(
        f"{out}: {precision}, {out.stat().st_size / 1e6:.1f} MB. Agreement with the checkpoint: "
        f"{agreement.percent:.2f}% on {agreement.frames} {'real' if calibrate else 'drawn'} "
        f"frames; {agreement.weakest_parts()}"
    )
    if target == "tensorrt":
        print_result(finish_for_tensorrt(checkpoint, out, calibrate))
    elif target == "tensorrt-rtx":
        print_result(finish_for_rtx(checkpoint, out, engine_file, calibrate))


main = as_program(export)
