"""Run a recipe."""

from pathlib import Path

import torch
from accelerate import Accelerator

from robustsurg_deploy.console import say
from robustsurg_deploy.training.loop import Trainer
from robustsurg_deploy.training.recipe import Recipe
from robustsurg_deploy.training.run_folder import RunFolder
from robustsurg_deploy.training.segmentation import SegmentationTask


def train(recipe: Recipe, data: Path, out: Path) -> Path:
    """Train, or resume the run in `out`. Returns the best checkpoint's path."""
    folder = RunFolder(out, recipe)
    state = folder.load_state()
    has_gpu = torch.cuda.is_available()
    precision = "no"
    if has_gpu:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        torch.backends.cudnn.benchmark = True
    # Under torchrun, `cpu` is what makes Accelerate join CPU processes into one group.
    accelerator = Accelerator(mixed_precision=precision, cpu=not has_gpu)
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)
    task = SegmentationTask(recipe, data, out, accelerator)
    if accelerator.is_main_process:
        say(
            f"Training on {task.frame_count} frames; {accelerator.num_processes} x "
            f"{accelerator.device.type}, {precision if has_gpu else 'fp32'}"
        )
    trainer = Trainer(task, recipe, folder, accelerator)
    if state:
        trainer.resume(state)
    trainer.run()
    return folder.best
