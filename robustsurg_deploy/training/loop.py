"""The training loop, for any task, on one device or several."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn

from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from robustsurg_deploy.support.console import print_status, progress_bar
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training import optimisation
from robustsurg_deploy.training.recipe import BaseRecipe
from robustsurg_deploy.training.run_folder import History, RunFolder
from robustsurg_deploy.training.sampling import Seeds, StepSampler, Stream, load_batches
from robustsurg_deploy.training.task import Task

SAVE_INTERVAL_S = 120  # the most work that a kill can lose


@dataclass
class Position:
    step: int = 0
    best_score: float = -math.inf
    best_epoch: int = 0
    history: History = field(default_factory=list)


class Trainer:
    """Every step is seeded by its number, so a resumed run equals one that was never stopped."""

    def __init__(
        self, task: Task, recipe: BaseRecipe, folder: RunFolder, accelerator: Accelerator
    ) -> None:
        self.task = task
        self.recipe = recipe
        self.schedule = schedule = recipe.schedule
        self.folder = folder
        self.accelerator = accelerator
        self.seeds = Seeds(recipe.seed, accelerator.process_index)
        self.position = Position()

        frames_per_step = schedule.batch_size * accelerator.num_processes
        self.epoch_steps = schedule.steps_per_epoch or max(1, len(task.frames) // frames_per_step)
        self.total_steps = schedule.epochs * self.epoch_steps

        self.network = task.network
        self.network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimisation.freeze(self.network, schedule)
        self.average = None
        if schedule.average_decay:
            self.average = optimisation.build_average(self.network, schedule.average_decay)
        optimizer = optimisation.build_optimizer(self.network, schedule)
        self.scheduler = optimisation.build_scheduler(optimizer, schedule, self.total_steps)
        self.parallel, self.optimizer = accelerator.prepare(self.network, optimizer)

    @property
    def scored(self) -> nn.Module:
        """The weights that are validated and saved."""
        return self.average.module if self.average else self.network

    def resume(self, state: dict[str, Any]) -> None:
        self.position = Position(**state["position"])
        self.scored.load_state_dict(state["scored"])
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        if self.accelerator.scaler and "scaler" in state:
            self.accelerator.scaler.load_state_dict(state["scaler"])
        self.task.load_state_dict(send_to_device(state["task"], self.accelerator.device))
        self._report(f"Resuming at step {self.position.step} of {self.total_steps}")

    def run(self) -> None:
        is_main = self.accelerator.is_main_process
        if is_main:
            self.folder.save_settings(self.task.split)
        with progress_bar(self.recipe.name, "steps", self.total_steps, is_main) as advance:
            advance(self.position.step)
            while self.position.step < self.total_steps and not self._is_stalled():
                epoch = self.position.step // self.epoch_steps
                losses = self._train_epoch(epoch, advance)
                self._end_epoch(epoch + 1, losses)
        if is_main:
            self._complete_descriptions()
        self.accelerator.wait_for_everyone()

    def _is_stalled(self) -> bool:
        waited = len(self.position.history) - self.position.best_epoch
        if self.schedule.patience is None or waited < self.schedule.patience:
            return False
        self._report(f"Stopping early: no better score in {waited} epochs")
        return True

    def _train_epoch(self, epoch: int, advance: Callable[[int], None]) -> dict[str, float]:
        """What is left of it. Returns the mean of each loss."""
        torch.manual_seed(self.seeds.of(Stream.EPOCH, epoch))
        self.task.start_epoch(epoch)
        optimisation.start_training(self.network, self.schedule)
        frames = self.task.frames
        steps = range(self.position.step, (epoch + 1) * self.epoch_steps)
        sampler = StepSampler(frames.weights, self.schedule.batch_size, self.seeds, steps)
        saved_at = time.monotonic()
        losses: list[dict[str, Tensor]] = []
        for loaded in load_batches(frames, sampler, self.accelerator.device):
            if time.monotonic() - saved_at > SAVE_INTERVAL_S:
                self._refuse_divergence(epoch + 1, _means(losses))
                self._save_state()
                saved_at = time.monotonic()
            losses.append(self._step(loaded))
            advance(1)
        return _means(losses)

    def _step(self, loaded: Any) -> dict[str, Tensor]:
        step = self.position.step
        torch.manual_seed(self.seeds.of(Stream.STEP, step))
        self.scheduler.step_update(step)
        loaded = send_to_device(loaded, self.accelerator.device, non_blocking=True)
        losses = self.task.losses(self.parallel, loaded)
        self.optimizer.zero_grad()
        self.accelerator.backward(torch.stack(list(losses.values())).sum())
        if limit := self.schedule.clip_gradient_norm:
            self.accelerator.clip_grad_norm_(self.network.parameters(), limit)
        self.optimizer.step()
        if self.average:
            self.average.update(self.network, step)
        self.position.step += 1
        return {name: loss.detach() for name, loss in losses.items()}

    def _refuse_divergence(self, epoch: int, losses: dict[str, float]) -> None:
        """Before every save, so that the state to resume from is never a ruined one."""
        # A gradient can overflow while its loss is still finite.
        are_finite = all(weights.isfinite().all() for weights in self.network.parameters())
        if not (are_finite and math.isfinite(sum(losses.values()))):
            raise InputError(f"the loss diverged in epoch {epoch}; lower schedule.learning_rate")

    def _end_epoch(self, epoch: int, losses: dict[str, float]) -> None:
        self._refuse_divergence(epoch, losses)
        with torch.no_grad():
            scores = self.task.validate(self.scored.eval())
        # Batch-norm statistics differ by process; all must agree on when to stop.
        own_score = torch.tensor([next(iter(scores.values()))], device=self.accelerator.device)
        score = self.accelerator.gather(own_score)[0].item()
        position = self.position
        position.history.append({"epoch": epoch} | losses | scores)
        is_best = score > position.best_score
        if is_best:
            position.best_score = score
            position.best_epoch = epoch
        if self.accelerator.is_main_process:
            self._save_checkpoints(scores, is_best)
            self.folder.save_history(position.history)
        self._save_state()
        shown = ", ".join(f"{name} {value:.1f}" for name, value in scores.items())
        mark = " (best)" if is_best else ""
        self._report(f"Epoch {epoch}: loss {sum(losses.values()):.3f}, {shown}{mark}")

    def _save_checkpoints(self, scores: dict[str, float], is_best: bool) -> None:
        description = self.task.description.changed(scores=scores)
        half = self.recipe.half_checkpoint
        save_checkpoint(self.folder.last, self.scored, description, half)
        if is_best:
            save_checkpoint(self.folder.best, self.scored, description, half)

    def _save_state(self) -> None:
        if not self.accelerator.is_main_process:
            return
        state = {
            "network": self.network.state_dict(),
            "scored": self.scored.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "task": self.task.state_dict(),
            "split": self.task.split,
            "fingerprint": self.task.fingerprint,
            "architecture": self.task.description.architecture.model_dump(mode="json"),
            "position": asdict(self.position),
        }
        if self.accelerator.scaler:  # FP16's, on a GPU
            state["scaler"] = self.accelerator.scaler.state_dict()
        self.folder.save_state(state)

    def _complete_descriptions(self) -> None:
        last_is_best = self.position.best_epoch == len(self.position.history)
        if last_is_best:
            self._complete_description(self.folder.last, self.folder.best)
        else:
            self._complete_description(self.folder.best)
            self._complete_description(self.folder.last)

    def _complete_description(self, checkpoint: Path, *copies: Path) -> None:
        network, saved = load_checkpoint(checkpoint)
        with torch.no_grad():
            description = self.task.describe(network.to(self.accelerator.device))
        description = description.changed(scores=saved.scores)
        for path in checkpoint, *copies:
            save_checkpoint(path, network, description, self.recipe.half_checkpoint)

    def _report(self, line: str) -> None:
        if self.accelerator.is_main_process:
            print_status(line)


def _means(steps: list[dict[str, Tensor]]) -> dict[str, float]:
    names = steps[0] if steps else ()
    return {name: torch.stack([step[name] for step in steps]).mean().item() for name in names}
