"""A live frame as one line of JSON."""

import msgspec

from overflight.outputs.rows import rows_of
from overflight.result import Result

_OF_THE_FRAME = ("image", "frame", "time", "date")


def frame_line(result: Result, skipped: int) -> str:
    """`skipped` is how many frames were passed over since the line before."""
    rows = rows_of(result) if result.detections else []
    line = {
        "frame": result.frame,
        "time": round(result.time_s or 0.0, 3),
        "scene": result.scene and result.scene.label,
        "scene_score": result.scene and round(result.scene.score, 4),
        "detections": [{name: row[name] for name in row if name not in _OF_THE_FRAME} for row in rows],
        "skipped": skipped,
    }
    return msgspec.json.encode(line).decode()
