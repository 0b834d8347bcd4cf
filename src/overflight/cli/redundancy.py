"""`overflight redundancy`."""

from pathlib import Path
from typing import Annotated

import typer

from overflight.errors import UsageError, require_extra


def redundancy(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A bundled classifier, or a training run.")],
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help="Pictures, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Draw the feature maps in this .png.")
    ] = None,
    layers: Annotated[
        tuple[int, int] | None, typer.Option(metavar="FIRST LAST", help="The layers to show.  [default: all]")
    ] = None,
    pictures: Annotated[int, typer.Option(metavar="N", min=1, help="Use this many pictures at most.")] = 100,
) -> None:
    """Show which layers of a classifier repeat the one before. Train without them by --set without=[9,10]."""
    if out and out.suffix.lower() != ".png":
        raise UsageError(f"{out}: the feature maps go in a .png file")
    require_extra("train")
    from overflight.imagery.sources import find_sources
    from overflight.outputs.writers import check_targets
    from overflight.reports.feature_maps import write_feature_maps
    from overflight.reports.tables import aligned
    from overflight.training.classification.redundancy import measure_redundancy

    found = find_sources(sources)
    check_targets([out] if out else [], [source for source in found if isinstance(source, str)])
    measured = measure_redundancy(model, found, pictures, layers)
    print(aligned(measured.table()))
    if out:
        write_feature_maps(out, measured.example, measured.example_maps)
