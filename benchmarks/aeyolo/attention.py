"""Draw LCBAM's spatial maps over a picture, or measure them and the effect of tile size on RSOD val."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs
from PIL import Image

from benchmarks import ground
from benchmarks.aeyolo.page import as_markdown, rewrite_section
from benchmarks.harness import option_parser
from overflight import Detector
from overflight.datasets.dataset import Sample
from overflight.errors import OverflightError
from overflight.evaluation.detection import LOWEST_SCORE, score_detections
from overflight.files import written_whole
from overflight.geometry import Window
from overflight.imagery.opening import open_picture
from overflight.models.model_file import Model, open_model
from overflight.outputs.drawing import overview
from overflight.outputs.writers import check_targets
from overflight.reports.tables import percent
from overflight.training.aeyolo.network import Yolo
from overflight.training.aeyolo.trained import drawn_over, open_network, spatial_maps

_LONGEST_SIDE_PX = 2048
_TILES_PX = (384, 1024)


def draw(network: Yolo, source: Path, out: Path) -> None:
    """The picture, and then each stage's map, in two rows."""
    check_targets([out], [source])
    with open_picture(source) as picture:
        rgb = overview(picture, _LONGEST_SIDE_PX)
    panels = [rgb, *(drawn_over(rgb, weights) for weights in spatial_maps(network, rgb))]
    with written_whole(out) as draft:
        Image.fromarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])).save(draft)


def measured(network: Yolo, samples: Sequence[Sample]) -> str:
    means = []
    for sample in samples:
        rgb = ground.pixels(sample)
        inside = np.zeros(rgb.shape[:2], bool)
        for box in sample.xyxy.clip(0).round().astype(int):
            inside[Window(*box).slices] = True
        means.append(
            [(weights[inside].mean(), weights[~inside].mean()) for weights in spatial_maps(network, rgb)]
        )
    rows = [
        [f"{stage + 1} (stride {4 << stage})", f"{on_airplanes:.2f}", f"{elsewhere:.2f}"]
        for stage, (on_airplanes, elsewhere) in enumerate(np.mean(means, axis=0))
    ]
    return as_markdown(["Stage", "Mean weight in airplanes' boxes", "Elsewhere"], rows)


def by_tile_size(model: Model, samples: Sequence[Sample]) -> str:
    """Channel attention pools over the whole tile, so the tile's size could change what is found."""
    card, rows = model.card, []
    assert card.detecting is not None
    for tile_px in _TILES_PX:
        detecting = structs.replace(
            card.detecting, tiling=structs.replace(card.detecting.tiling, tile_px=tile_px)
        )
        detect = Detector(
            replace(model, card=structs.replace(card, detecting=detecting)), min_score=LOWEST_SCORE
        )
        scores = score_detections(
            samples, [detect(one.path) for one in samples], ["airplane"], card.min_score
        )
        rows.append([f"{tile_px:,} px", *map(percent, (scores.ap50, scores.precision, scores.recall))])
    return as_markdown(["Tile", "AP50", "Precision", "Recall"], rows)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("picture", nargs="?", type=Path, help="draw the maps over this")
    parser.add_argument("--out", type=Path, default=Path("attention.jpg"), help="a .jpg or .png file")
    parser.add_argument("--model", default="ae-yolo", help="a bundled name or a run's folder")
    options = parser.parse_args()
    if options.out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        parser.error("--out takes a .jpg or .png file")
    network = open_network(options.model)
    if options.picture:
        draw(network, options.picture, options.out)
        return
    samples = ground.airplanes(options.data, "rsod", "val")[: 1 if options.quick else None]
    tables = {
        "attention": measured(network, samples),
        "tiles": by_tile_size(open_model(options.model), samples),
    }
    for section, table in tables.items():
        print(table, end="\n\n")
        if options.model == "ae-yolo" and not options.quick:
            rewrite_section(section, table)


if __name__ == "__main__":
    try:
        main()
    except OverflightError as error:
        raise SystemExit(f"error: {error}") from None
