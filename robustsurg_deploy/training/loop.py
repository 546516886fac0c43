"""The training loop, for any task, on one device or several."""

import copy
import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from robustsurg_deploy.support.console import print_status, progress_bar
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.optimisation import (
    average_into,
    build_optimizer,
    set_learning_rate,
    start_training,
)
from robustsurg_deploy.training.recipe import BaseRecipe
from robustsurg_deploy.training.run_folder import BEFORE_WHITENING, History, RunFolder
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
        self.task, self.recipe, self.folder, self.accelerator = task, recipe, folder, accelerator
        self.schedule = schedule = recipe.schedule
        frames_per_step = schedule.batch_size * accelerator.num_processes
        self.epoch_steps = schedule.steps_per_epoch or max(1, task.frame_count // frames_per_step)
        self.total_steps = schedule.epochs * self.epoch_steps
        self.network = task.network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.scored = copy.deepcopy(self.network) if schedule.average_decay else self.network
        self.optimizer = accelerator.prepare(build_optimizer(self.network, schedule))
        self.parallel: nn.Module = self.network
        if accelerator.num_processes > 1:
            self.parallel = nn.parallel.DistributedDataParallel(self.network)
        self.position = Position()

    def resume(self, state: dict[str, Any]) -> None:
        self.position = Position(**state["position"])
        self.scored.load_state_dict(state["scored"])
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        if self.accelerator.scaler and "scaler" in state:
            self.accelerator.scaler.load_state_dict(state["scaler"])
        self.task.state = {k: v.to(self.accelerator.device) for k, v in state["task"].items()}
        self._print_status(f"Resuming at step {self.position.step} of {self.total_steps}")

    def run(self) -> None:
        is_main = self.accelerator.is_main_process
        if is_main:
            self.folder.save_settings(self.task.split)
        with progress_bar(self.recipe.name, "steps", self.total_steps, is_main) as advance:
            advance(self.position.step)
            while self.position.step < self.total_steps and not self._is_stalled():
                epoch = self.position.step // self.epoch_steps
                self._start_epoch(epoch)
                steps, saved_at = [], time.monotonic()
                start_training(self.network, self.schedule)
                while self.position.step < (epoch + 1) * self.epoch_steps:
                    if time.monotonic() - saved_at > SAVE_INTERVAL_S:
                        self._save_state()
                        saved_at = time.monotonic()
                    steps.append(self._step())
                    advance(1)
                means = {
                    key: torch.stack([s[key] for s in steps]).mean().item() for key in steps[0]
                }
                self._end_epoch(epoch + 1, means)
        if is_main:
            self._complete_descriptions()
        self.accelerator.wait_for_everyone()

    def _start_epoch(self, epoch: int) -> None:
        self._seed(epoch, stream=1)
        had_masks = bool(self.task.state)
        self.task.start_epoch(epoch)
        if self.task.state and not had_masks and self.accelerator.is_main_process:
            path = self.folder.path / BEFORE_WHITENING
            save_checkpoint(path, self.network, self.task.description, half=True)

    def _is_stalled(self) -> bool:
        waited = len(self.position.history) - self.position.best_epoch
        if is_stalled := waited >= (self.schedule.patience or math.inf):
            self._print_status(f"Stopping early: no better score in {waited} epochs")
        return is_stalled

    def _seed(self, number: int, stream: int = 0) -> None:
        key = [self.recipe.seed, self.accelerator.process_index, stream, number]
        torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))

    def _step(self) -> dict[str, Tensor]:
        step, schedule = self.position.step, self.schedule
        self._seed(step)
        set_learning_rate(self.optimizer, schedule, step, self.total_steps)
        losses = self.task.losses(self.parallel)
        self.optimizer.zero_grad()
        self.accelerator.backward(torch.stack(list(losses.values())).sum())
        if schedule.clip_gradient_norm:
            self.accelerator.clip_grad_norm_(self.network.parameters(), schedule.clip_gradient_norm)
        self.optimizer.step()
        if schedule.average_decay:
            average_into(self.scored, self.network, min(schedule.average_decay, step / (step + 9)))
        self.position.step += 1
        return {name: loss.detach() for name, loss in losses.items()}

    def _end_epoch(self, epoch: int, losses: dict[str, float]) -> None:
        if not math.isfinite(sum(losses.values())):
            raise InputError(f"the loss diverged in epoch {epoch}; lower schedule.learning_rate")
        with torch.no_grad():
            scores = self.task.validate(self.scored.eval())
        # Batch-norm statistics differ by process; all must agree on when to stop.
        own = torch.tensor([next(iter(scores.values()))], device=self.accelerator.device)
        score, position = self.accelerator.gather(own)[0].item(), self.position
        position.history.append({"epoch": epoch} | losses | scores)
        if is_best := score > position.best_score:
            position.best_score, position.best_epoch = score, epoch
        if self.accelerator.is_main_process:
            description = self.task.description.changed(scores=scores)
            for path in [self.folder.last, *[self.folder.best] * is_best]:
                save_checkpoint(path, self.scored, description, self.recipe.half_checkpoint)
            self.folder.save_history(position.history)
        self._save_state()
        shown = ", ".join(f"{name} {value:.1f}" for name, value in scores.items())
        self._print_status(
            f"Epoch {epoch}: loss {sum(losses.values()):.3f}, {shown}{' (best)' * is_best}"
        )

    def _save_state(self) -> None:
        if self.accelerator.is_main_process:
            parts = {"network": self.network, "scored": self.scored, "optimizer": self.optimizer}
            parts["scaler"] = self.accelerator.scaler  # FP16's, on a GPU
            state = {name: part.state_dict() for name, part in parts.items() if part is not None}
            state |= {"task": self.task.state, "split": self.task.split}
            state["architecture"] = self.task.description.architecture.model_dump(mode="json")
            self.folder.save_state(state | {"position": asdict(self.position)})

    def _complete_descriptions(self) -> None:
        best, last = self.folder.best, self.folder.last
        last_is_best = self.position.best_epoch == len(self.position.history)
        for paths in [(best, last)] if last_is_best else [(best,), (last,)]:
            network, saved = load_checkpoint(paths[-1])
            with torch.no_grad():
                description = self.task.describe(network.to(self.accelerator.device))
            description = description.changed(scores=saved.scores)
            for path in paths:
                save_checkpoint(path, network, description, self.recipe.half_checkpoint)

    def _print_status(self, line: str) -> None:
        if self.accelerator.is_main_process:
            print_status(line)
