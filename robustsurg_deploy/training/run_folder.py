"""The files of a training run."""

import csv
from pathlib import Path
from typing import Any

import torch
import yaml
from matplotlib.figure import Figure

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.training.recipe import BaseRecipe

STATE_VERSION = 1
History = list[dict[str, float]]


class RunFolder:
    def __init__(self, path: Path, recipe: BaseRecipe) -> None:
        self.path, self.recipe = path, recipe
        self.best = path / "best.safetensors"
        self.last = path / "last.safetensors"
        self._state = path / "state.pt"

    def load_state(self) -> dict[str, Any] | None:
        """The state to resume from, if this recipe has already run here."""
        if not self._state.exists():
            if self.best.exists() and not (self.path / "recipe.yaml").exists():
                raise InputError(f"{self.path}: already holds a checkpoint; choose another --out")
            return None
        with self._state.open("rb") as file:
            try:
                state: dict[str, Any] = torch.load(file, map_location="cpu", weights_only=True)
                is_newer = state["version"] > STATE_VERSION
            except Exception:  # what torch raises depends on where the damage is
                raise InputError(
                    f"{self._state}: is damaged or cut off; put back a whole copy, "
                    "or delete it to train from the start"
                ) from None
        if is_newer:
            raise InputError(f"{self._state}: from a newer release; upgrade robustsurg-deploy")
        # Validating again fills in settings that were added since the run began.
        kind = type(self.recipe)
        same_task = state["recipe"].keys() <= kind.model_fields.keys()
        if not same_task or kind.model_validate(state["recipe"]) != self.recipe:
            raise InputError(
                f"{self.path}: holds a run with other settings; resume it with its own "
                "recipe.yaml, or choose another --out"
            )
        return state

    def save_state(self, state: dict[str, Any]) -> None:
        header = {"version": STATE_VERSION, "recipe": self.recipe.model_dump(mode="json")}
        with replacing(self._state) as scratch:
            torch.save(header | state, scratch)

    def save_settings(self, split: dict[str, list[str]]) -> None:
        write_json(self.path / "split.json", split)
        settings = yaml.safe_dump(self.recipe.model_dump(mode="json"), sort_keys=False)
        (self.path / "recipe.yaml").write_text(settings, "utf-8")

    def save_history(self, history: History) -> None:
        columns = list(dict.fromkeys(key for row in history for key in row))
        with replacing(self.path / "history.csv") as scratch, scratch.open("w", newline="") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(history)
        figure = Figure(figsize=(10, 4))
        losses, scores = figure.subplots(1, 2)
        for column in columns[1:]:
            points = [(row["epoch"], row[column]) for row in history if column in row]
            axes = scores if column.startswith("validation") else losses
            axes.plot(*zip(*points, strict=True), marker=".", label=column)
        losses.set(xlabel="epoch", title="Training losses, weighted")
        scores.set(xlabel="epoch", title="Validation, %")
        for axes in losses, scores:
            axes.legend()
        with replacing(self.path / "curves.png") as scratch:
            figure.savefig(scratch)
