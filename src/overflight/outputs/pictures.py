"""`.png` and `.jpg`: each picture with its result drawn on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from overflight.errors import UsageError
from overflight.files import written_whole
from overflight.outputs.drawing import drawn, overview
from overflight.outputs.run import Run, Write
from overflight.outputs.writers import targets_of
from overflight.result import Result

FULL_SIZE_PIXELS = 64_000_000
FULL_SIZE_SIDE_PX = 32_000
OVERVIEW_SIDE_PX = 4096


@contextmanager
def picture_writer(path: Path, run: Run) -> Iterator[Write]:
    if run.has_frames:
        raise UsageError(f"{path}: the drawings on a video go in an .mp4 file")
    targets = targets_of(path, run)

    def write(result: Result) -> None:
        picture = result.picture
        is_huge = picture.width * picture.height > FULL_SIZE_PIXELS
        canvas = drawn(overview(picture, OVERVIEW_SIDE_PX if is_huge else FULL_SIZE_SIDE_PX), result, run.top)
        _, encoded = cv2.imencode(path.suffix.lower(), cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas))
        with written_whole(targets[picture.name]) as draft:
            draft.write_bytes(encoded.data)

    yield write
