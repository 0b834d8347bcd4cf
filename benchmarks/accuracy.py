"""The detector's accuracy on real imagery, with no option set."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from benchmarks import ground
from benchmarks.harness import Row, option_parser, report
from overflight import Detections, Detector
from overflight.datasets.dataset import Sample
from overflight.evaluation.detection import LOWEST_SCORE, DetectionScores, score_detections
from overflight.geometry import Rgb, Window, longer_sides
from overflight.imagery.array import ArrayPicture
from overflight.reports.mistakes import mistake_picture

AP50_TARGETS = {"rsod": 97, "gdit": 91, "airbus": 97}
JOINED_AP50_TARGETS = {"rsod": 95, "gdit": 86, "airbus": 94}
RESCALED_AP50_TARGET = 95
RECALL_TARGET = 93
FALSE_ALARMS_PER_MP_TARGET = 0.02
# Shrunk to 0.3 and enlarged 5 times, these stay within the 12 to 1,000 px that the detector promises.
MID_SIZED_PX = (40, 200)
PARTS = ("sets", "ground", "joined", "rescaled")
_CELL_PX = 128


class Trial:
    """A detector that reports all it finds, scored at its default threshold."""

    def __init__(self, model: str, threads: int | None) -> None:
        self.detect = Detector(model, min_score=LOWEST_SCORE, threads=threads)
        self.min_score = self.detect.card.min_score

    def scores(self, samples: Sequence[Sample], found: Sequence[Detections]) -> DetectionScores:
        return score_detections(samples, found, ["airplane"], self.min_score)

    def on_files(self, samples: Sequence[Sample]) -> list[Detections]:
        return [self.detect(sample.path) for sample in samples]


def set_rows(scores: Mapping[str, DetectionScores], split: str) -> list[Row]:
    rows = [
        Row(f"AP50, {_named(name, split)}", 100 * one.ap50, at_least=AP50_TARGETS[name])
        for name, one in scores.items()
    ]
    measure = f"Recall at the default threshold, {_named('rsod', split)}"
    return [*rows, Row(measure, 100 * scores["rsod"].recall, at_least=RECALL_TARGET)]


def ground_row(scores: Sequence[DetectionScores]) -> Row:
    count, megapixels = sum(one.false_alarms for one in scores), sum(one.megapixels for one in scores)
    measure = f"False alarms a megapixel of plane-free ground ({count} in {megapixels:.0f} megapixels)"
    return Row(measure, count / megapixels, at_most=FALSE_ALARMS_PER_MP_TARGET)


def joined_row(trial: Trial, name: str, split: str, samples: Sequence[Sample]) -> Row:
    rgb, whole = ground.joined(samples)
    measure = f"AP50, {_named(name, split)} joined into one picture of {rgb.shape[1]:,}×{rgb.shape[0]:,}"
    ap50 = trial.scores([whole], [trial.detect(rgb)]).ap50
    return Row(measure, 100 * ap50, at_least=JOINED_AP50_TARGETS[name])


def rescaled_row(trial: Trial, split: str, samples: Sequence[Sample], factor: float) -> Row:
    rescaled, found = [], []
    for sample in samples:
        size = round(sample.region.width * factor), round(sample.region.height * factor)
        found.append(trial.detect(ArrayPicture(ground.pixels(sample)).read(size=size).rgb))
        rescaled.append(replace(sample, region=Window(0, 0, *size), xyxy=sample.xyxy * factor))
    least, most = MID_SIZED_PX
    measure = f"AP50, {len(samples)} pictures of {_named('rsod', split)} with airplanes of {least}–{most} px"
    ap50 = trial.scores(rescaled, found).ap50
    return Row(f"{measure}, resized ×{factor:g}", 100 * ap50, at_least=RESCALED_AP50_TARGET)


def is_mid_sized(sample: Sample) -> bool:
    sides = longer_sides(sample.xyxy)
    return bool(len(sides) and MID_SIZED_PX[0] <= sides.min() and sides.max() <= MID_SIZED_PX[1])


def say_trade_off(rsod: DetectionScores, alarm_scores: np.ndarray) -> None:
    """What other thresholds would give, to show how far a target is."""
    for min_score in sorted({rsod.min_score, *np.arange(0.2, 0.95, 0.1).round(1)}):
        recall = rsod.curve.recall[rsod.curve.scores >= min_score].max(initial=0)
        alarms = (alarm_scores >= min_score).sum()
        print(f"at {min_score:.2f}: rsod recall {100 * recall:.1f}, {alarms} false alarms", file=sys.stderr)


def save_mistakes(path: Path, scores: Mapping[str, DetectionScores]) -> None:
    """A row of crops for each set and kind of mistake, the worst at the left."""
    rows: dict[str, list[tuple[float, Rgb]]] = {}
    for name, one in scores.items():
        for mistake in one.mistakes:
            rows.setdefault(f"{name}: {mistake.kind}", []).append((mistake.score, mistake_picture(mistake)))
    columns = max(map(len, rows.values()), default=0) + 1
    sheet = Image.new("RGB", (columns * _CELL_PX, max(len(rows), 1) * _CELL_PX))
    pen = ImageDraw.Draw(sheet)
    for row, (title, crops) in enumerate(rows.items()):
        pen.text((4, row * _CELL_PX + 4), title.replace(": ", "\n"))
        for column, (score, rgb) in enumerate(crops, start=1):
            corner = (column * _CELL_PX, row * _CELL_PX)
            sheet.paste(Image.fromarray(cv2.resize(rgb, (_CELL_PX - 2, _CELL_PX - 2))), corner)
            pen.text(corner, f"{score:.2f}", stroke_width=2, stroke_fill="black")
    sheet.save(path)


def _named(name: str, split: str) -> str:
    return "Airbus" if name == "airbus" else f"{name.upper()} {split}"


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="airplanes", help="a bundled name, a model file or a run's folder")
    parser.add_argument(
        "--split", choices=("val", "test"), default="test", help="choose on val, report on test"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run only these parts")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--mistakes", type=Path, metavar="PICTURE", help="save a sheet of the worst ones")
    options = parser.parse_args()
    limit = 2 if options.quick else None
    trial = Trial(options.model, options.threads)
    sets = {name: ground.airplanes(options.data, name, options.split) for name in AP50_TARGETS}

    rows: list[Row] = []
    scores: dict[str, DetectionScores] = {}
    if "sets" in options.only:
        scores = {name: trial.scores(one[:limit], trial.on_files(one[:limit])) for name, one in sets.items()}
        rows += set_rows(scores, options.split)
        once = list(map(ground.without_twins, sets["airbus"][:limit]))
        ap50 = trial.scores(once, trial.on_files(once)).ap50
        rows.append(Row("AP50, Airbus, with airplanes that are labelled twice counted once", 100 * ap50))
    if "ground" in options.only:
        empty = {name: samples[:limit] for name, samples in ground.plane_free(options.data).items()}
        alarms = {name: trial.on_files(samples) for name, samples in empty.items()}
        scores |= {name: trial.scores(samples, alarms[name]) for name, samples in empty.items()}
        rows.append(ground_row([scores[name] for name in empty]))
        if "rsod" in scores:
            say_trade_off(scores["rsod"], np.concatenate([scores[name].curve.scores for name in empty]))
    if "joined" in options.only:
        rows += [joined_row(trial, name, options.split, samples[:limit]) for name, samples in sets.items()]
    if "rescaled" in options.only:
        mid_sized = list(filter(is_mid_sized, sets["rsod"]))[:limit]
        rows += [rescaled_row(trial, options.split, mid_sized, factor) for factor in (0.3, 5)]

    if options.mistakes:
        save_mistakes(options.mistakes, scores)
    is_the_record = (options.model, options.split, options.only, limit) == ("airplanes", "test", PARTS, None)
    report("accuracy", rows, save=is_the_record)


if __name__ == "__main__":
    main()
