"""From labelled statistics to a probe."""

import base64
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from robustsurg_deploy.description.views import PROBED_VIEWS, View, ViewProbe
from robustsurg_deploy.support.arrays import Array

WIDTH = 32
STEPS = 1500
BATCH = 128
DROPOUT = 0.3
SMOOTHING = 0.02
CAUTION = 2.0  # added to the score of `outside`, so that another view must be 7 times as likely


def fit_probe(statistics: Array, views: Sequence[View]) -> ViewProbe:
    torch.manual_seed(0)
    values = torch.tensor(statistics, dtype=torch.float32)
    labels = torch.tensor([PROBED_VIEWS.index(view) for view in views])
    centre, spread = values.mean(dim=0), values.std(dim=0)
    scale = spread + 0.1 * spread.median() + 1e-3  # tames dead channels
    scaled = (values - centre) / scale
    hidden, output = nn.Linear(values.shape[1], WIDTH), nn.Linear(WIDTH, len(PROBED_VIEWS))
    network = nn.Sequential(nn.Dropout(DROPOUT), hidden, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for batch in torch.randint(len(values), (STEPS, BATCH)):
        scores = network(scaled[batch])
        optimiser.zero_grad()
        nn.functional.cross_entropy(scores, labels[batch], label_smoothing=SMOOTHING).backward()
        optimiser.step()
        schedule.step()
    weights = hidden.weight / scale
    caution = torch.tensor([CAUTION * (view == "outside") for view in PROBED_VIEWS])
    return ViewProbe(
        width=WIDTH,
        hidden=_encoded(weights, hidden.bias - weights @ centre),
        output=_encoded(output.weight, output.bias + caution),
    )


def _encoded(weights: Tensor, bias: Tensor) -> str:
    return encoded_layer(weights.detach().numpy().T, bias.detach().numpy())


def encoded_layer(weights: Array, bias: Array) -> str:
    """`weights` has a row for each input."""
    return base64.b64encode(np.vstack([weights, bias]).astype("<f4").tobytes()).decode()
