"""The one-source-centre protocol: train on each centre in turn, and test on all the others."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from robustsurg_deploy.data.patches import Patch, label_ids, open_patches
from robustsurg_deploy.evaluation.metrics import classification_scores
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.console import print_table
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import write_json
from robustsurg_deploy.training.classification.patches import PatchStore
from robustsurg_deploy.training.recipe import ClassificationRecipe, Recipe
from robustsurg_deploy.training.run_folder import RunFolder
from robustsurg_deploy.training.train import train

RESULTS_VERSION = 1
Run = dict[str, Any]


def run_protocol(
    recipes: Sequence[Recipe], data: Path, out: Path, seeds: int, sources: Sequence[str] = ()
) -> list[Run]:
    """Finished runs are not trained again, and unfinished ones resume."""
    centres, names = open_patches(data), [recipe.name for recipe in recipes]
    if len(centres) < 2 or not set(sources) <= set(centres):
        raise InputError(f"{data}: needs a source and another centre; it has {', '.join(centres)}")
    for recipe in recipes:
        if not isinstance(recipe, ClassificationRecipe):
            raise InputError(f"{recipe.name}: is a segmentation recipe; this takes classifiers")
        if names.count(recipe.name) > 1:
            raise InputError(f"two recipes are named {recipe.name}; rename one")
    for source in sources or centres:  # so that a stray label is found before any training
        known = sorted({patch.label for patch in centres[source]})
        for patches in centres.values():
            label_ids(patches, known)
    runs = []
    for recipe in recipes:
        for source in sources or centres:
            others = {name: patches for name, patches in centres.items() if name != source}
            for seed in range(seeds):
                settings = recipe.model_copy(update={"centre": source, "seed": seed})
                folder = out / recipe.name / f"centre_{source}" / f"seed{seed}"
                run = {"recipe": recipe.name, "source": source, "seed": seed}
                runs.append(run | _train_and_test(settings, data, folder, others))
                write_json(out / "results.json", {"format_version": RESULTS_VERSION, "runs": runs})
    return runs


def _train_and_test(recipe: Recipe, data: Path, out: Path, others: dict[str, list[Patch]]) -> Run:
    record = out / "test.json"
    if record.exists() and RunFolder(out, recipe).load_state():  # which refuses other settings
        scores = json.loads(record.read_bytes())
        if scores["patches"] == {name: len(patches) for name, patches in others.items()}:
            return dict(scores)
    network, description = load_checkpoint(train(recipe, data, out))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    answers = {}
    for name, patches in others.items():
        store = PatchStore(patches, description)
        answers[name] = store.probabilities(network.to(device)).numpy(), store.labels.numpy()
    pooled = (np.concatenate(parts) for parts in zip(*answers.values(), strict=True))
    scores = classification_scores(*pooled) | description.scores
    scores |= {"centres": {name: classification_scores(*each) for name, each in answers.items()}}
    scores["patches"] = {name: len(patches) for name, patches in others.items()}
    write_json(record, scores)
    return dict(scores)


def print_protocol(runs: Sequence[Run]) -> None:
    recipes, sources = (
        list(dict.fromkeys(run[key] for run in runs)) for key in ("recipe", "source")
    )
    for measure, title in ("accuracy", "Accuracy"), ("auc", "AUC"):
        rows = []
        for recipe in recipes:
            own = [run[measure] for run in runs if run["recipe"] == recipe]
            by_source = np.array(own, float).reshape(len(sources), -1)
            rows.append([recipe, *map(_mean_and_spread, [*by_source, by_source.mean(axis=0)])])
        header = ["recipe", *(f"from {source}" for source in sources), "mean"]
        print_table(f"{title} on the other centres, %: mean and deviation over seeds", header, rows)


def _mean_and_spread(values: Any) -> str | None:
    if np.isnan(values).any():
        return None
    return f"{values.mean():.1f}" + (f" +- {values.std(ddof=1):.1f}" if len(values) > 1 else "")
