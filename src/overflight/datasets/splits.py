"""Choose a split for each sample whose data names none, keeping the same ground in one split."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from overflight.datasets.dataset import SPLITS, Problem, Progress, Sample, Split
from overflight.datasets.fingerprints import fingerprint
from overflight.datasets.links import Groups, Pair, copies, named_as_crops, overlaps
from overflight.datasets.looks import Look

Shares = tuple[float, float, float]

SHARES: Mapping[str, Shares] = {"detect": (0.7, 0.15, 0.15), "classify": (0.6, 0.2, 0.2)}
_LARGEST_GROUP = 0.8
_RUNS = 10
_NO_OBJECTS = -1


def with_splits(
    samples: Sequence[Sample], looks: Sequence[Look], shares: Shares, seed: int, progress: Progress
) -> tuple[list[Sample], list[Problem]]:
    """Each class is shared out in these proportions. The result does not depend on the order of `samples`."""
    contents = [_content(sample) for sample in samples]
    same = copies(samples, looks, progress)
    near = overlaps(samples, looks, progress, same) + named_as_crops(samples)
    groups, problems = _groups(samples, contents, same, near)

    splits: dict[int, Split] = {}
    free = []
    for rows in groups:
        given = {samples[row].split for row in rows if samples[row].split_given}
        if given:
            splits |= dict.fromkeys(rows, min(given, key=SPLITS.index))
        else:
            free.append(rows)
    free.sort(key=lambda rows: min(_lot(samples[row], seed) for row in rows))
    chosen = _shared_out([_summed(contents, rows) for rows in free], [len(rows) for rows in free], shares)
    for rows, split in zip(free, chosen, strict=True):
        splits |= dict.fromkeys(rows, split)
    return [s if s.split_given else replace(s, split=splits[row]) for row, s in enumerate(samples)], problems


def _content(sample: Sample) -> Counter[int]:
    if sample.scene_id is not None:
        return Counter([sample.scene_id])
    return Counter(sample.class_ids[~sample.ignored].tolist() or [_NO_OBJECTS])


def _summed(contents: Sequence[Counter[int]], rows: Sequence[int]) -> Counter[int]:
    total: Counter[int] = Counter()
    for row in rows:
        total.update(contents[row])
    return total


def _lot(sample: Sample, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {fingerprint(sample)}".encode()).digest()


def _groups(
    samples: Sequence[Sample], contents: Sequence[Counter[int]], same: list[Pair], near: list[Pair]
) -> tuple[list[list[int]], list[Problem]]:
    """Copies never part. Neighbours do where they are nearly all there is, in runs of consecutive names."""
    totals = _summed(contents, range(len(samples)))
    objects = totals.total() - totals[_NO_OBJECTS]
    groups, problems = Groups(len(samples), same), []
    for rows in Groups(len(samples), same + near).members():
        content = _summed(contents, rows)
        if samples[rows[0]].scene_id is None:
            is_most = content.total() - content[_NO_OBJECTS] > _LARGEST_GROUP * objects
        else:
            is_most = any(count > _LARGEST_GROUP * totals[key] for key, count in content.items())
        runs = [rows]
        if is_most and len({groups.leader(row) for row in rows}) > 1:
            in_order = sorted(rows, key=lambda row: contents[row].keys() == {_NO_OBJECTS})
            labelled = sum(_NO_OBJECTS not in contents[row] for row in rows)
            runs = [run.tolist() for run in np.array_split(in_order[:labelled], min(_RUNS, labelled))]
            runs += [[row] for row in in_order[labelled:]]
            if not all(samples[row].split_given for row in rows):
                cause = "nearly all pictures show one scene, so held-out ones lie beside those trained on"
                problems.append(Problem(samples[rows[0]].path.parent, cause))
        for run in runs:
            for row in run:
                groups.join(run[0], row)
    return groups.members(), problems


def _shared_out(contents: Sequence[Counter[int]], lengths: Sequence[int], shares: Shares) -> list[Split]:
    """Rare classes first, each group going where its rarest class is furthest behind."""
    totals = _summed(contents, range(len(contents)))
    rarest = [min(content, key=lambda key: (key == _NO_OBJECTS, totals[key], key)) for content in contents]
    held: list[Counter[int]] = [Counter() for _ in SPLITS]
    chosen: dict[int, int] = {}

    def turn(group: int) -> tuple[bool, int, bool]:
        key = rarest[group]
        is_small = lengths[group] == 1 and contents[group][key] < 0.1 * totals[key]
        return key == _NO_OBJECTS, totals[key], is_small

    for group in sorted(range(len(contents)), key=turn):
        key, count = rarest[group], contents[group][rarest[group]]
        behind = [
            (have[key] + count / 2) / share if share else np.inf
            for have, share in zip(held, shares, strict=True)
        ]
        chosen[group] = int(np.argmin(behind))
        held[chosen[group]].update(contents[group])
    for split in (1, 2):
        # Few groups: a held-out split must still get one with labels, if training can spare it.
        spare = [group for group, at in chosen.items() if at == 0 and rarest[group] != _NO_OBJECTS]
        if shares[split] and not held[split].keys() - {_NO_OBJECTS} and len(spare) > 1:
            chosen[min(spare, key=lambda group: contents[group].total() / totals[rarest[group]])] = split
    return [SPLITS[chosen[group]] for group in range(len(contents))]
