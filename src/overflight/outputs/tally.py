"""Counts of what was found, for each input and in all, with an object seen many times counted once."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from overflight.result import AreaCount, Result


@dataclass
class Count:
    """Of one input: objects by label, or else frames or cells by the scene that they show."""

    name: str
    date: str | None
    labels: Counter[str] = field(default_factory=Counter)
    frames: int = 0
    """0 for a still picture."""
    areas: Mapping[str, AreaCount | None] | None = None

    @property
    def is_outside(self) -> bool:
        """Whether it shows none of the named areas, so that it has no count."""
        return self.areas is not None and not any(self.areas.values())


class Tally:
    def __init__(self) -> None:
        self.counts: list[Count] = []
        self.totals: Counter[str] = Counter()
        self._tracks: set[int] = set()

    def add(self, result: Result) -> Count:
        """Count a result, and return its input's count. The frames of one video must come in a row."""
        if not self.counts or self.counts[-1].name != result.picture.name:
            self.counts.append(Count(result.picture.name, result.picture.date, areas=result.counts))
        count = self.counts[-1]
        count.frames += result.frame is not None
        labels = new_labels = _labels(result)
        if result.detections is not None and "track" in result.detections.columns:
            tracks = result.detections.columns["track"].tolist()
            # In a video, a box with no track is a flicker; in a photo, an object that could not be placed.
            new_labels = [
                label
                for label, track in zip(labels, tracks, strict=True)
                if (result.frame is None if track is None else track not in self._tracks)
            ]
            self._tracks.update(tracks)
        count.labels.update(labels if result.frame is None else new_labels)
        self.totals.update(new_labels)
        return count


def _labels(result: Result) -> list[str]:
    if result.detections is not None:
        return [result.detections.classes[class_id] for class_id in result.detections.class_ids.tolist()]
    if scene_map := result.scene_map:
        return [
            scene_map.classes[class_id] for class_id in scene_map.class_ids[scene_map.class_ids >= 0].tolist()
        ]
    return [result.scene.label] if result.scene else []


def shares_in_words(labels: Counter[str], most: int = 4) -> str:
    """Such as 'forest 80%, river 20%'."""
    shares = [f"{label} {count / labels.total():.0%}" for label, count in labels.most_common(most)]
    return ", ".join(shares + ["..."] * (len(labels) > most))


def areas_in_words(areas: Mapping[str, AreaCount | None]) -> str:
    """Such as 'north 12, south 3 (40% seen)', for the areas that a picture shows."""
    seen = [
        f"{name} {count.found:,}" + (f" ({count.share:.0%} seen)" if count.is_partial else "")
        for name, count in areas.items()
        if count
    ]
    return ", ".join(seen) or "covers none of the areas"


def counts_in_words(labels: Counter[str]) -> str:
    """Such as 'airplane 12, ship 3'."""
    return ", ".join(f"{label} {count:,}" for label, count in labels.most_common())
