"""Find instruments by the shape of their mask, for a network that gives nothing else."""

from collections.abc import Sequence

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.decoder import MIN_PLAUSIBLE, Candidate
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.shapes import Shape, continues, pieces_of, rejoined
from robustsurg_deploy.runtime.instruments.splitting import separated
from robustsurg_deploy.runtime.instruments.tips import working_end
from robustsurg_deploy.support.arrays import Array


def decode_by_mask(
    margin: Array, outputs: NetworkOutputs, grid: Grid, before: Sequence[Shape]
) -> list[Candidate]:
    parts = [part for piece in pieces_of(margin > 0, grid) for part in separated(piece, before)]
    return [
        Candidate(shape, working_end(shape, margin), None, shape.area >= MIN_PLAUSIBLE)
        for shape in rejoined(parts, continues)
    ]
