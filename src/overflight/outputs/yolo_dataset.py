"""`DIR/data.yaml`: detections as a YOLO data set, to be corrected and trained on.

CVAT wants pictures two folders down and Label Studio wants images/, labels/ and classes.txt side by side,
so all three lie in `DIR/train/`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml

from overflight.geometry import centres, sizes
from overflight.outputs.label_folder import description, drafted
from overflight.outputs.label_pictures import PictureSaver, Saved
from overflight.outputs.run import Run, Write
from overflight.result import Result
from overflight.text import printable


@contextmanager
def yolo_writer(path: Path, run: Run) -> Iterator[Write]:
    def write(result: Result) -> None:
        for saved in saver.save(result):
            (draft.folder / "labels" / f"{saved.path.stem}.txt").write_text(_lines(saved), "utf-8")

    with drafted(path, path.with_name("train"), run) as draft:
        saver = PictureSaver(draft.folder / "images", run)
        (draft.folder / "labels").mkdir()
        yield write
        names = list(map(printable, run.classes))
        (draft.folder / "classes.txt").write_text("".join(f"{name}\n" for name in names), "utf-8")
        content = yaml.safe_dump({"train": "train/images", "names": dict(enumerate(names))}, sort_keys=False)
        # CVAT takes any other key for a split, so the description is a comment.
        draft.finish(f"# {description(run)}\n{content}".encode())


def _lines(saved: Saved) -> str:
    xyxy = saved.found.xyxy
    fractions = np.hstack([centres(xyxy), sizes(xyxy)]) / ([saved.width, saved.height] * 2)
    rows = zip(saved.found.class_ids.tolist(), fractions.tolist(), strict=True)
    return "".join(f"{class_id} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for class_id, (x, y, w, h) in rows)
