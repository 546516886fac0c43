import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from robustsurg_deploy.cli.common import BackendName, Overwrite, as_program, refuse_existing
from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.locks import holding, lock_file_beside


def classify(
    source: Annotated[Path, Argument(metavar="INPUT", help="An image, or a folder of them.")],
    model: Annotated[str, Option(help="A classifier's model file or checkpoint.")],
    out: Annotated[Path | None, Option("--out", "-o", help="A CSV file. Default: stdout.")] = None,
    pictures: Annotated[Path | None, Option(help="A folder for class activation pictures.")] = None,
    batch_size: Annotated[int, Option(min=1, max=4096)] = 32,
    backend: BackendName = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Label images with a classifier."""
    from robustsurg_deploy.jobs.classification import images_by_name, label_images
    from robustsurg_deploy.runtime.classifier import Classifier
    from robustsurg_deploy.support.files import replacing

    if out and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the table's name must end in .csv")
    with ExitStack() as stack:
        table = sys.stdout
        if out:
            stack.enter_context(holding(lock_file_beside(out), out))
            refuse_existing(out, overwrite)
            scratch = stack.enter_context(replacing(out))
            table = stack.enter_context(scratch.open("w", encoding="utf-8"))
        classifier = Classifier(model, backend)
        faults = label_images(classifier, images_by_name(source), table, batch_size, pictures)
    for fault in faults[1:]:
        print_status(f"error: {fault}")
    if faults:
        raise InputError(faults[0])


main = as_program(classify)
