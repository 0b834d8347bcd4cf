"""Which samples show the same ground, found in time that grows in proportion to their number.

Hashes propose pairs, and the pixels of each pair decide.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np

from overflight.datasets.dataset import Progress, Sample
from overflight.datasets.fingerprints import content_digest
from overflight.datasets.looks import THUMBNAIL_PX, Look
from overflight.geometry import Floats, Ints, Window
from overflight.imagery.opening import open_picture

Pair = tuple[int, int]

_COMPARED_PX = 96
_SAME_THUMBNAIL = 0.9
_SAME_DETAIL = 0.7
_LEAST_VOTES = 3
_OFFSET_BIN_PX = 8
_PROPOSALS_A_SAMPLE = 4
_AUGMENTED_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{20,}")
_CROP_NAMES = tuple(
    re.compile(rf"(.+?){ending}", re.IGNORECASE)
    for ending in (
        r"__[\d.]+__\d+___\d+",
        r"[-_ ](?:tile|crop|chip|patch|slice)(?:[-_ ]?\d+)+",
        r"(?:[-_]\d{1,5}){4}",
        r"[-_](?:x|r|row|y)?\d{1,5}[-_](?:y|c|col|x)?\d{1,5}",
    )
)


class Groups:
    """Disjoint sets of rows."""

    def __init__(self, count: int, pairs: Iterable[Pair] = ()) -> None:
        self._parents = list(range(count))
        for first, second in pairs:
            self.join(first, second)

    def leader(self, row: int) -> int:
        while self._parents[row] != row:
            self._parents[row] = self._parents[self._parents[row]]
            row = self._parents[row]
        return row

    def join(self, first: int, second: int) -> None:
        self._parents[self.leader(second)] = self.leader(first)

    def members(self) -> list[list[int]]:
        return _alike(map(self.leader, range(len(self._parents))))


def identical_files(samples: Sequence[Sample]) -> list[Pair]:
    return _chained((content_digest(sample.path), sample.region) for sample in samples)


def copies(samples: Sequence[Sample], looks: Sequence[Look], progress: Progress) -> list[Pair]:
    """The same picture again: saved anew, resized, brightened, flipped or turned."""
    sources = (_AUGMENTED_COPY.fullmatch(sample.path.stem) for sample in samples)
    names = (found and (found[1], sample.region) for found, sample in zip(sources, samples, strict=True))
    pairs = identical_files(samples) + _chained(names)
    groups = Groups(len(samples), pairs)
    proposed = _similar_thumbnails(looks)
    for done, (first, second) in enumerate(proposed, 1):
        if groups.leader(first) != groups.leader(second):
            one, other = (_detail(samples[row], samples[row].region, square=True) for row in (first, second))
            if max(_correlation(one, turned) for turned in _symmetries(other)) >= _SAME_DETAIL:
                groups.join(first, second)
                pairs.append((first, second))
        progress(done, len(proposed), "comparing look-alikes")
    return pairs


def overlaps(
    samples: Sequence[Sample], looks: Sequence[Look], progress: Progress, same: Sequence[Pair]
) -> list[Pair]:
    """Pictures that share ground, by their pixels or their places on Earth, other than the `same`."""
    groups, pairs = Groups(len(samples), same), []
    for first, second in _shared_footprints(looks):
        if samples[first].path != samples[second].path and groups.leader(first) != groups.leader(second):
            groups.join(first, second)
            pairs.append((first, second))
    proposed = _matching_landmarks(looks)
    for done, (first, second, dx, dy) in enumerate(proposed, 1):
        one, other = samples[first], samples[second]
        if one.path != other.path and groups.leader(first) != groups.leader(second):
            dx, dy = dx + other.region.x_min - one.region.x_min, dy + other.region.y_min - one.region.y_min
            there = _shifted(one.region, dx, dy).within(other.region)
            here = _shifted(there, -dx, -dy)
            if not there.is_empty and _correlation(_detail(one, here), _detail(other, there)) >= _SAME_DETAIL:
                groups.join(first, second)
                pairs.append((first, second))
        progress(done, len(proposed), "comparing crops")
    return pairs


def named_as_crops(samples: Sequence[Sample]) -> list[Pair]:
    """Such as harbour_0_512 and harbour_512_512, which lie side by side and share no pixel."""

    def scene(sample: Sample) -> Hashable:
        stem = re.sub(r"_[a-z]+\.rf\.\w+$", "", sample.path.stem)
        found = next(filter(None, (pattern.fullmatch(stem) for pattern in _CROP_NAMES)), None)
        return found and (found[1], sample.scene_id)

    return [(a, b) for a, b in _chained(map(scene, samples)) if samples[a].path != samples[b].path]


def _alike(keys: Iterable[Hashable]) -> list[list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            rows[key].append(row)
    return list(rows.values())


def _chained(keys: Iterable[Hashable]) -> list[Pair]:
    return [pair for rows in _alike(keys) for pair in pairwise(rows)]


def _neighbours(keys: Ints, reach: int) -> Iterator[tuple[Ints, Ints]]:
    """Rows with equal keys, each with only the next few: a crowded key must not cost its square."""
    order = np.argsort(keys, kind="stable")
    for step in range(1, reach + 1):
        equal = np.flatnonzero(keys[order[step:]] == keys[order[:-step]])
        yield order[equal], order[equal + step]


def _similar_thumbnails(looks: Sequence[Look]) -> list[Pair]:
    rows = np.array([row for row, look in enumerate(looks) if look.thumbnail is not None], np.intp)
    if len(rows) < 2:
        return []
    thumbnails = np.array([looks[row].thumbnail for row in rows], np.float32)
    thumbnails -= thumbnails.mean(axis=(1, 2), keepdims=True)
    thumbnails /= np.linalg.norm(thumbnails, axis=(1, 2), keepdims=True) + 1
    # The sizes of the cosine coefficients survive a flip; summed with their transpose, a turn too.
    spectra = np.abs(np.array([cv2.dct(thumbnail) for thumbnail in thumbnails]))
    downs, acrosses = (index[1:] for index in np.triu_indices(THUMBNAIL_PX * 3 // 4))
    spectra = np.sqrt(spectra[:, downs, acrosses] + spectra[:, acrosses, downs])
    spectra = (spectra - spectra.mean(axis=0)) / (spectra.std(axis=0) + 1e-6)
    spectra -= spectra.mean(axis=1, keepdims=True)
    bits = len(rows).bit_length()
    best: dict[int, tuple[float, int]] = {}
    random = np.random.default_rng(0)
    for _ in range(32):
        keys = (spectra @ random.standard_normal((spectra.shape[1], bits)) > 0) @ (1 << np.arange(bits))
        for firsts, seconds in _neighbours(keys, 3):
            one, other = thumbnails[firsts], thumbnails[seconds]
            fits = np.max([np.einsum("nyx,nyx->n", one, turned) for turned in _symmetries(other)], axis=0)
            for at in np.flatnonzero(fits >= _SAME_THUMBNAIL).tolist():
                first, second, fit = int(rows[firsts[at]]), int(rows[seconds[at]]), float(fits[at])
                best[second] = max(best.get(second, (0.0, 0)), (fit, first))
    return [(first, second) for second, (_, first) in sorted(best.items())]


def _matching_landmarks(looks: Sequence[Look]) -> list[tuple[int, int, int, int]]:
    """Pairs of rows with the shift from the first's pixels to the second's, likeliest first."""
    owners = np.repeat(np.arange(len(looks), dtype=np.int32), [len(look.landmarks_xy) for look in looks])
    if not len(owners):
        return []
    xy = np.concatenate([look.landmarks_xy for look in looks])
    words = np.concatenate([look.descriptors for look in looks]).view(np.uint32)
    found = []
    for word in words.T:
        for firsts, seconds in _neighbours(word, 2):
            differing = np.unpackbits((words[firsts] ^ words[seconds]).view(np.uint8), axis=1).sum(axis=1)
            close = (differing <= 24) & (owners[firsts] != owners[seconds])
            found.append(firsts[close] * len(owners) + seconds[close])
    firsts, seconds = np.divmod(np.unique(np.concatenate(found)), len(owners))
    shifts = xy[seconds] - xy[firsts]
    votes = np.column_stack([owners[firsts], owners[seconds], np.round(shifts / _OFFSET_BIN_PX).astype(int)])
    kinds, kind_of, counts = np.unique(votes, axis=0, return_inverse=True, return_counts=True)
    sums = np.zeros((len(kinds), 2))
    np.add.at(sums, kind_of.ravel(), shifts)
    means = (sums / counts[:, None]).round().astype(int)
    proposals: dict[int, int] = defaultdict(int)
    proposed = []
    for kind in np.argsort(-counts, kind="stable")[: (counts >= _LEAST_VOTES).sum()]:
        first, second = kinds[kind, :2].tolist()
        proposals[second] += 1
        if proposals[second] <= _PROPOSALS_A_SAMPLE:
            proposed.append((first, second, int(means[kind, 0]), int(means[kind, 1])))
    return proposed


def _shared_footprints(looks: Sequence[Look]) -> list[Pair]:
    """Where the middle of one lies in the other: tiles that only touch are not the same ground."""
    same_place = _alike(None if look.footprint is None else look.footprint.tobytes() for look in looks)
    pairs = [pair for rows in same_place for pair in pairwise(rows)]
    if len(same_place) < 2:
        return pairs
    import shapely

    footprints = shapely.polygons(np.array([looks[rows[0]].footprint for rows in same_place]))
    inside = shapely.STRtree(footprints).query(shapely.centroid(footprints), predicate="within")
    return pairs + [(same_place[a][0], same_place[b][0]) for a, b in inside.T.tolist() if a != b]


def _shifted(window: Window, dx: int, dy: int) -> Window:
    return Window(window.x_min + dx, window.y_min + dy, window.x_max + dx, window.y_max + dy)


def _detail(sample: Sample, window: Window, square: bool = False) -> Floats:
    """Fine detail alone: two beaches have the same broad shapes, and not the same waves."""
    size = (
        (_COMPARED_PX,) * 2 if square else (min(window.width, _COMPARED_PX), min(window.height, _COMPARED_PX))
    )
    with open_picture(sample.path) as picture:
        grey = picture.read(window, size).rgb.mean(axis=2, dtype=np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2)
    # Each part counts alike, so that a logo or a frame cannot outweigh bland ground.
    return detail / np.sqrt(cv2.blur(detail * detail, (9, 9)).clip(0) + 0.05)


def _correlation(first: Floats, second: Floats) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _symmetries(squares: Floats) -> Iterator[Floats]:
    for turned in (squares, squares.swapaxes(-1, -2)):
        for count in range(3):
            yield from (np.flip(turned, axes) for axes in combinations((-1, -2), count))
