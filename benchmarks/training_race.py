"""Train from scratch on the same pictures and cores: Overflight for 5 minutes, YOLO26n for 50."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import ground, peers
from benchmarks.harness import OVERFLIGHT, Row, option_parser, report, run_command
from overflight.datasets.dataset import Dataset, Sample
from overflight.datasets.loading import load_datasets
from overflight.evaluation.evaluating import evaluate_model, evaluate_predictions
from overflight.geometry import areas, centres, sizes
from overflight.inference.tiles import cores

TRAINED_ON = ("rsod", "gdit", "empty")
TESTED_ON = ("rsod", "gdit")
TILE_PX, MARGIN_PX = 320, 48
SHARE_OF_EMPTY_TILES_KEPT = 0.1
LEAST_SHARE_IN_TILE = 0.4
LAST_PEER = peers.HOME / "race"


def write_tiles(folder: Path, split: str, samples: Sequence[Sample]) -> None:
    """The pictures as YOLO tiles at their own scale, which YOLO26n learns from faster than whole ones."""
    random = np.random.default_rng(0)
    images, labels = folder / "images" / split, folder / "labels" / split
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    for number, sample in enumerate(samples):
        rgb = ground.pixels(sample)
        for place, core in enumerate(cores(sample.region, (TILE_PX, TILE_PX), MARGIN_PX, 1)):
            tile = core.grown(MARGIN_PX).within(sample.region)
            cut = np.clip(sample.xyxy, tile[:2] * 2, tile[2:] * 2)
            xyxy = cut[areas(cut) > LEAST_SHARE_IN_TILE * areas(sample.xyxy)] - tile[:2] * 2
            if len(xyxy) or random.random() < SHARE_OF_EMPTY_TILES_KEPT:
                canvas = Image.new("RGB", (TILE_PX, TILE_PX))
                canvas.paste(Image.fromarray(rgb[tile.slices]))
                canvas.save(images / f"{number}-{place}.jpg", quality=95)
                rows = np.hstack([centres(xyxy), sizes(xyxy)]) / TILE_PX
                np.savetxt(labels / f"{number}-{place}.txt", rows, "0 %.5f %.5f %.5f %.5f")


def tested_sets(data: Path) -> dict[str, Dataset]:
    return {name: load_datasets([data / "planes" / name]) for name in TESTED_ON}


def train_peer(folder: Path, data: Path, minutes: float, limit: int | None) -> None:
    """Leaves its predictions for each test set in `folder`."""
    for split in ("train", "val"):
        samples = [one for name in TRAINED_ON for one in ground.airplanes(data, name, split)[:limit]]
        write_tiles(folder, split, samples)
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [airplane]\n")
    for name in TESTED_ON:
        paths = [str(sample.path.resolve()) for sample in ground.airplanes(data, name, "test")[:limit]]
        (folder / f"{name}.txt").write_text("\n".join(paths))
    command = peers.script("train.py", folder, TILE_PX, minutes)
    subprocess.run(command, env=peers.ENVIRONMENT | {"YOLO_VERBOSE": "1"}, check=True)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--same-peer", action="store_true", help="score the peer's last full run again")
    options = parser.parse_args()
    if options.same_peer and not LAST_PEER.is_dir():
        parser.error("the peer has had no full run here")
    minutes, peer_minutes = (0.1, 0.1) if options.quick else (5, 50)
    planes = options.data / "planes"
    with tempfile.TemporaryDirectory() as folder:
        peer = LAST_PEER if options.same_peer else Path(folder, "peer")
        if not options.same_peer:
            train_peer(peer, options.data, peer_minutes, 2 if options.quick else None)
        if not options.same_peer and not options.quick:
            LAST_PEER.mkdir(exist_ok=True)
            for name in TESTED_ON:
                shutil.copy(peer / f"{name}.json", LAST_PEER)
        theirs = {
            name: evaluate_predictions(dataset, peer / f"{name}.json", split="test").scores.ap50
            for name, dataset in tested_sets(options.data).items()
        }
        run = Path(folder, "ours")
        cost = run_command(
            OVERFLIGHT, "train", *(planes / name for name in TRAINED_ON), "--out", run, "--minutes", minutes
        )
        ours = {
            name: evaluate_model(dataset, str(run), split="test").scores.ap50
            for name, dataset in tested_sets(options.data).items()
        }
    rows = [
        Row(
            f"AP50, {name.upper()} test, after {minutes} minutes of training from scratch",
            100 * ours[name],
            peer=100 * theirs[name],
            peer_name=f"YOLO26n after {peer_minutes}",
            at_least=100 * theirs[name],
        )
        for name in TESTED_ON
    ]
    rows.append(Row("That training run, start to exit, export included", cost.seconds / 60, "min"))
    report("training_race", rows, save=not options.quick)


if __name__ == "__main__":
    main()
