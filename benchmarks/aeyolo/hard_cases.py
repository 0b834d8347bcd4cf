"""Score YOLOv4-tiny, AE-YOLO and the default detector on the paper's hard cases, in RSOD test."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks import ground
from benchmarks.accuracy import Trial
from benchmarks.aeyolo.cases import CHANGES, subsets
from benchmarks.aeyolo.page import as_markdown, rewrite_section
from benchmarks.aeyolo.runs import RUNS, run_folder, trial_of
from benchmarks.harness import option_parser
from overflight.datasets.dataset import Sample
from overflight.errors import OverflightError
from overflight.evaluation.detection import DetectionScores
from overflight.geometry import Rgb
from overflight.reports.tables import percent
from overflight.training import run
from overflight.training.finishing import MODEL_FILE

BRIEFLY_TRAINED = ("yolov4-tiny", "ae-yolo")
BUNDLED = ("ae-yolo", "airplanes")


def ablation_model(variant: str, rsod: Path, runs: Path, threads: int | None) -> str:
    """The ablation's network as a model file. It is trained first if its checkpoint is not there."""
    folder = run_folder(runs, trial_of([rsod], "brief"), variant, 0)
    if not (folder / MODEL_FILE).exists():
        run.train(run.Order([rsod], folder, variant, "brief", threads=threads))
    return str(folder)


def scores_by_case(
    trial: Trial, samples: Sequence[Sample], pictures: Sequence[Rgb]
) -> dict[str, DetectionScores]:
    found = [trial.detect(rgb) for rgb in pictures]
    cases = {"All": samples, **subsets(samples, pictures)}
    scores = {case: trial.scores(labelled, found) for case, labelled in cases.items()}
    for case, change in CHANGES.items():
        scores[case] = trial.scores(samples, [trial.detect(change(rgb)) for rgb in pictures])
    return scores


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--models", nargs="+", help="score these instead, and leave the docs alone")
    parser.add_argument("--runs", type=Path, default=RUNS, help="the ablation's folder")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    is_the_record = not (options.models or options.quick)
    models = {
        f"`{name}`, `brief` recipe": ablation_model(
            name, options.data / "planes" / "rsod", options.runs, options.threads
        )
        for name in (BRIEFLY_TRAINED if is_the_record else ())
    }
    models |= {f"`{name}`": name for name in options.models or BUNDLED}
    samples = ground.airplanes(options.data, "rsod", "test")[: 2 if options.quick else None]
    pictures = [ground.pixels(sample) for sample in samples]

    columns = [scores_by_case(Trial(model, options.threads), samples, pictures) for model in models.values()]
    rows = [
        [
            case,
            f"{first.labels:,}",
            *(f"{percent(one[case].ap50)} / {percent(one[case].recall)}" for one in columns),
        ]
        for case, first in columns[0].items()
    ]
    table = as_markdown(["AP50 / recall", "Airplanes", *models], rows)
    print(table)
    if is_the_record:
        rewrite_section("hard cases", table)


if __name__ == "__main__":
    try:
        main()
    except OverflightError as error:
        raise SystemExit(f"error: {error}") from None
