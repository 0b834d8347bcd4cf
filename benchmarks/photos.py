"""A thumbnail and a 48-megapixel photo through both tasks: in Python, over HTTP and as a command."""

import functools
import tempfile
from pathlib import Path

import simplejpeg
from PIL import Image

from benchmarks import ground
from benchmarks.harness import OVERFLIGHT, Row, costs_in_turns, in_turns, option_parser, report
from benchmarks.serving import Caller, Server, started
from overflight import Classifier, Detector

THUMBNAIL_PX = 128
PHOTO_SIZE = (8000, 6000)


def rows_of(file: Path, name: str, server: Server, rounds: int, repeats: int) -> list[Row]:
    rows = []
    for task, analyst in {"detect": Detector(), "classify": Classifier()}.items():
        calls = {
            "python": functools.partial(analyst, file),
            "http": Caller(server, file, task),
            "decoding": lambda: simplejpeg.decode_jpeg(file.read_bytes()),
        }
        if (status := calls["http"]()) != 200:
            raise SystemExit(f"/api/{task} answered {status}")
        ms = {way: 1000 * seconds for way, seconds in in_turns(calls, rounds, repeats).items()}
        (command,) = costs_in_turns({task: (OVERFLIGHT, task, file)}, rounds).values()
        decoding = (ms["decoding"], "decoding it whole, and no more") if repeats == 1 else ()
        rows += [
            Row(f"`{type(analyst).__name__}` call on {name}", ms["python"], "ms", *decoding),
            Row(f"The same as `POST /api/{task}`", ms["http"], "ms"),
            Row(f"The same as `overflight {task}`, start to exit", command.seconds, "s"),
        ]
    return rows


def main() -> None:
    options = option_parser(__doc__).parse_args()
    rounds, (width, height) = (1, (800, 600)) if options.quick else (3, PHOTO_SIZE)
    scenes, _ = ground.joined(ground.airplanes(options.data, "airbus", "val"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "pictures")
        folder.mkdir()
        thumbnail, photo = folder / "thumbnail.jpg", folder / "photo.jpg"
        Image.fromarray(ground.busy_airport(options.data, THUMBNAIL_PX)[0]).save(thumbnail, quality=90)
        Image.fromarray(scenes[:height, :width]).save(photo, quality=90)
        with started(folder, Path(name, "workspace")) as server:
            rows = rows_of(thumbnail, f"a JPEG of {THUMBNAIL_PX}×{THUMBNAIL_PX}", server, rounds, 30)
            rows += rows_of(photo, f"a JPEG of {width:,}×{height:,}", server, rounds, 1)
    report("photos", rows, save=not options.quick)


if __name__ == "__main__":
    main()
