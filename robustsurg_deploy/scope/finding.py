"""Find the scope's picture among what a recorder draws around it: a border, text, an inset."""

from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Box, Scope, hull_of
from robustsurg_deploy.support.arrays import Array, Image

PROBE_SIDE = 160  # the picture is found on a grid of about this many points along the longer side
MAX_BLACK_LEVEL = 24  # limited-range video read as full range puts black at 16
ABOVE_BLACK = 8
DIM = 64  # outside the outline, what is darker is the picture fading out
FLAT = 3  # most of a coloured border is within this many levels of its own colour
NEAR = 12  # and all of it within this many
MIN_BORDER_SHARE = 0.2  # of the frame's rim
MIN_LIT_SHARE = 0.08  # of the fullest row or column; less is a caption or noise
MIN_SIDE_SHARE = 0.25  # a smaller picture is a dark scene, not a scope
MAX_INSET_SHARE = 0.35  # of the picture's area
STROKE = np.ones((5, 5), np.uint8)  # in probes; what is thinner is text
CONVEX_SLACK = 0.02  # of the area
MIN_ARC_SHARE = 0.6  # of the picture's edge, which must lie on a circle for that to be the scope's
ON_CIRCLE = 1.2  # in probes


class Probes(NamedTuple):
    points: Image
    lit: Array  # the probes that are neither black nor the border's colour
    black: int  # the level up to which a pixel is black
    border: Array | None  # the border's colour, if it has one

    def is_lit(self, pixels: Image) -> Array:
        lit = _brightest(pixels) > self.black
        if self.border is None:
            return lit
        return lit & (_brightest(np.abs(pixels - self.border)) > NEAR)


def probe(frame: Image) -> Probes:
    height, width = frame.shape[:2]
    step = max(1, max(height, width) // PROBE_SIDE)
    grid = (max(1, width // step), max(1, height // step))
    points = cv2.medianBlur(cv2.resize(frame, grid, interpolation=cv2.INTER_NEAREST_EXACT), 3)
    corner = np.sort(_brightest(points[[0, 0, -1, -1], [0, -1, 0, -1]]))[1]
    black = ABOVE_BLACK + (int(corner) if corner <= MAX_BLACK_LEVEL else 0)
    probes = Probes(points, points, black, _border_colour(points, black))
    return probes._replace(lit=probes.is_lit(points))


def _brightest(pixels: Array) -> Array:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _border_colour(points: Image, black: int) -> Array | None:
    """A flat colour that tissue does not have, which runs along a whole side or fills corners."""
    sides = [side.astype(np.int16) for side in (points[0], points[-1], points[:, 0], points[:, -1])]
    rim = np.concatenate(sides)
    corners = np.concatenate([side[[0, -1]] for side in sides[:2]])
    for colour in corners:
        red, green, blue = colour.tolist()
        if max(red, green, blue) <= black or red > max(green, blue) + NEAR:
            continue
        shares = [(_brightest(np.abs(each - colour)) <= FLAT).mean() for each in (rim, corners)]
        # Glare is flat too, but it does not reach three corners.
        least_corners = 0.75 if min(red, green, blue) > 200 else 0.5
        if shares[0] >= MIN_BORDER_SHARE and shares[1] >= least_corners:
            return colour
    return None


def find_scope(frame: Image, probes: Probes | None = None) -> Scope:
    """The whole frame if it shows no picture. The picture is taken to be convex."""
    probes = probes or probe(frame)
    whole = Scope(Box.whole(frame))
    if probes.lit.all():
        return whole
    picture = _without_attachments(_main_regions(probes.lit))
    if not picture.any():
        return whole
    outline = _outline(picture)
    inside = cv2.fillConvexPoly(np.zeros_like(picture), outline.round().astype(np.int32), (1,))
    near = cv2.dilate(inside, np.ones((3, 3), np.uint8)) > 0
    lit = probes.lit & (inside > 0)
    left, right = _lit_span(lit, frame.swapaxes(0, 1), probes)
    top, bottom = _lit_span(lit.T, frame, probes)
    box = Box(top, left, bottom, right)
    scale = np.divide(frame.shape[1::-1], picture.shape[::-1], dtype=np.float32)
    cells = Box(*(round(side / scale[1 - axis % 2]) for axis, side in enumerate(box)))
    if min(np.divide(np.ptp(outline, axis=0), picture.shape[::-1])) < MIN_SIDE_SHARE:
        return whole
    if cells.crop(near).all():
        return Scope(box)
    around = Box(max(0, cells.top - 1), max(0, cells.left - 1), cells.bottom + 1, cells.right + 1)
    strays = around.crop(_brightest(probes.points) * ~near) > DIM
    hides = probes.border is not None or bool(strays.any())
    # Against black, the picture fades out, and a generous outline costs nothing.
    margin = 0.5 if probes.border is not None else 1.5
    square = margin * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
    return Scope(box, hull_of(((outline[:, None] + square + 0.5) * scale).reshape(-1, 2)), hides)


def _main_regions(lit: Array) -> Array:
    """The largest lit region, and the others that dark tissue or an instrument parts from it."""
    solid = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, STROKE)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    if count < 3:
        return solid
    x, y, width, height, area = stats[1:].T
    main = area.argmax()

    def overlap(start: Array, length: Array) -> Array:
        end = start + length
        return np.minimum(end, end[main]) - np.maximum(start, start[main])

    is_beside = (overlap(x, width) <= 0) | (overlap(y, height) <= 0)
    is_upright_rectangle = area > 0.93 * width * height
    # A dark shaft can part a strip, but one that runs from side to side of the picture.
    spans = (width > 0.9 * width[main]) | (height > 0.9 * height[main])
    is_inset = (is_beside | is_upright_rectangle) & ~spans & (area < MAX_INSET_SHARE * area[main])
    return np.append(0, ~is_inset).astype(np.uint8).take(np.asarray(labels, int))


def _without_attachments(picture: Array) -> Array:
    """Cut off what is much narrower than the picture and meets a straight side of it."""
    for lines in picture, picture[::-1], picture.T, picture.T[::-1]:
        counts = lines.sum(axis=1, dtype=int)
        steps = np.flatnonzero(counts[1:] - counts[:-1] > 0.45 * counts.max())
        if len(steps) and counts[: steps[0] + 1].sum() < MAX_INSET_SHARE * counts.sum():
            lines[: steps[0] + 1] = 0
    return picture


def _outline(picture: Array) -> Array:
    """The convex hull, in probes, of what lies within the scope's circle if it has one."""
    contours = cv2.findContours(picture, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    edge = np.concatenate(contours)[:, 0].astype(np.float32)
    hull = hull_of(edge)
    if cv2.contourArea(hull) < (1 + CONVEX_SLACK) * sum(map(cv2.contourArea, contours)):
        return hull  # nothing sticks out
    is_straight = ((edge == edge.min(axis=0)) | (edge == edge.max(axis=0))).any(axis=1)
    if circle := _circle_through(edge[~is_straight], min(picture.shape)):
        centre, radius = circle
        offsets = edge - centre
        distances = np.hypot(*offsets.T)[:, None]
        edge = np.where(
            distances > radius + ON_CIRCLE, centre + offsets * radius / distances.clip(1), edge
        )
    return hull_of(edge)


def _circle_through(edge: Array, side: int) -> tuple[Array, float] | None:
    """The centre and radius that most of the points lie on, by trying triples of them."""
    if len(edge) < side / 2:
        return None
    firsts = np.linspace(0, len(edge), 48, endpoint=False)[:, None]
    spacings = len(edge) / np.resize([3, 5, 8], 48)[:, None]
    triples = edge[(firsts + spacings * np.arange(3)).astype(int) % len(edge)].astype(float)
    systems = np.dstack([2 * triples, np.ones((48, 3))])
    solvable = np.abs(np.linalg.det(systems)) > 1
    if not solvable.any():
        return None
    solved = np.linalg.solve(systems[solvable], (triples[solvable] ** 2).sum(axis=2)[..., None])
    centres = solved[:, :2, 0]
    radii = np.sqrt(solved[:, 2, 0] + (centres**2).sum(axis=1))
    distances = np.hypot(edge[:, 0] - centres[:, :1], edge[:, 1] - centres[:, 1:])
    support = (np.abs(distances - radii[:, None]) < ON_CIRCLE).mean(axis=1)
    best = (support * (radii < 1.2 * side)).argmax()
    is_found = support[best] >= MIN_ARC_SHARE and radii[best] < 1.2 * side
    return (centres[best], float(radii[best])) if is_found else None


def _lit_span(lit: Array, lines: Image, probes: Probes) -> tuple[int, int]:
    """The first and last lit line: roughly from the probes' columns, then to the pixel."""
    counts = lit.sum(axis=0)
    length = len(lines)
    count = len(counts)
    least = MIN_LIT_SHARE * counts.max()
    columns: list[int] = np.flatnonzero(counts > least).tolist()
    if len(columns) < MIN_SIDE_SHARE * count:
        return 0, length
    across = (np.arange(len(lit)) * 2 + 1) * lines.shape[1] // (2 * len(lit))

    cell = length // count

    def dark_lines(margin: Image, column: int) -> int:
        """Counted outwards from the picture, so that an inset near it does not matter."""
        is_lit = probes.is_lit(margin[: 2 * cell + 2, across[lit[:, column]]])
        dark = np.flatnonzero(is_lit.sum(axis=1) <= min(least, is_lit.shape[1] / 2))
        if len(dark):
            return int(dark[-1]) + 1
        return cell if 0 < column < count - 1 else 0

    start = max(0, columns[0] - 1) * length // count
    stop = min(count, columns[-1] + 2) * length // count
    start += dark_lines(lines[start:], columns[0])
    return start, stop - dark_lines(lines[start:stop][::-1], columns[-1])
