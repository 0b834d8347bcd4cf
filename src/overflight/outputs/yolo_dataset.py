"""`DIR/data.yaml`: detections as a YOLO data set, to be corrected and trained on.

CVAT wants pictures two folders down and Label Studio wants images/, labels/ and classes.txt side by side,
so all three lie in `DIR/train/`.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml

from overflight.datasets.listing import files_under
from overflight.errors import UsageError
from overflight.files import written_whole
from overflight.geometry import centres, sizes
from overflight.outputs.label_pictures import PictureSaver, Saved, description, draft_folder
from overflight.outputs.run import Run, Write
from overflight.outputs.writers import check_targets
from overflight.result import Result
from overflight.text import printable


@contextmanager
def yolo_writer(path: Path, run: Run) -> Iterator[Write]:
    folder = path.with_name("train")
    _require_replaceable(path, folder, run)

    def write(result: Result) -> None:
        for saved in saver.save(result):
            (made / "labels" / f"{saved.path.stem}.txt").write_text(_lines(saved), "utf-8")

    with draft_folder(path) as draft:
        made = draft / "train"
        saver = PictureSaver(made / "images", run)
        (made / "labels").mkdir()
        yield write
        names = list(map(printable, run.classes))
        (made / "classes.txt").write_text("".join(f"{name}\n" for name in names), "utf-8")
        content = yaml.safe_dump({"train": "train/images", "names": dict(enumerate(names))}, sort_keys=False)
        # CVAT takes any other key for a split, so these two facts are comments.
        head = f"# {description(run)}\n# checksum {_checksum(made)}\n"
        _require_replaceable(path, folder, run)
        with written_whole(path) as manifest:
            manifest.write_text(head + content, "utf-8")
            if folder.exists():
                folder.rename(draft / "earlier")
            made.rename(folder)


def _lines(saved: Saved) -> str:
    xyxy = saved.found.xyxy
    fractions = np.hstack([centres(xyxy), sizes(xyxy)]) / ([saved.width, saved.height] * 2)
    rows = zip(saved.found.class_ids.tolist(), fractions.tolist(), strict=True)
    return "".join(f"{class_id} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for class_id, (x, y, w, h) in rows)


def _require_replaceable(path: Path, folder: Path, run: Run) -> None:
    """Only our own earlier output, untouched, may be replaced: corrected labels cannot be made again."""
    if not path.exists() and not folder.exists():
        return
    head = path.read_bytes()[:4096] if path.exists() else b""
    expected = f"# checksum {_checksum(folder) if folder.exists() else ''}".encode()
    if folder.is_file() or expected not in head:
        raise UsageError(f"{path}: a data set that may hold someone's work is here already: name a new folder")
    check_targets(files_under(folder) if folder.exists() else (), run.inputs)


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in files_under(folder) if folder.is_dir() else ():
        content = path.read_bytes() if path.suffix == ".txt" else path.stat().st_size
        digest.update(ascii((path.relative_to(folder).parts, content)).encode())
    return digest.hexdigest()[:16]
