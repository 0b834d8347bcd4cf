"""The tables in docs/ae-yolo.md, which benchmarks rewrite."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import CHECKOUT

PAGE = CHECKOUT / "docs" / "ae-yolo.md"


def as_markdown(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, ["---"] * len(heading), *rows))


def rewrite_section(name: str, text: str, page: Path = PAGE) -> None:
    section = re.compile(rf"(?<=<!-- {name} -->\n).*(?=<!-- end of {name} -->)", re.DOTALL)
    page.write_text(section.sub(lambda _: f"{text}\n", page.read_text(encoding="utf-8")), encoding="utf-8")
