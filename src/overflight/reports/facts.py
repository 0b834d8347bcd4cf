"""Headings with their texts, for a terminal: what a model file says about itself, for one."""

from collections.abc import Sequence

from overflight.models.card import Card, ClassFacts
from overflight.models.model_file import Model
from overflight.reports.tables import aligned
from overflight.text import counted, printable


def facts_text(facts: Sequence[tuple[str, str]]) -> str:
    """Facts with no text are left out."""
    width = max(len(name) for name, _ in facts)
    return "\n".join(printable(f"{name:<{width}}  {text}") for name, text in facts if text)


def model_text(model: Model) -> str:
    card, origin = model.card, model.card.trained_on
    facts = [
        ("Model", model.name),
        ("Task", card.task),
        ("File", f"{model.path.stat().st_size / 1e6:.2f} MB, format version {card.format_version}"),
        ("SHA-256", model.digest),
        ("Network", card.architecture),
        ("Size", f"{card.parameters:,} parameters, {card.macs:,} MACs" if card.parameters else ""),
        *_input(card),
        ("Minimum score", f"{card.min_score:g}"),
        ("Trained on", ", ".join(origin.data)),
        ("Samples", counted(len(origin.fingerprints), "fingerprint") if origin.fingerprints else ""),
        ("Method", origin.method),
        ("Terms", origin.terms),
    ]
    tables = []
    if card.detecting:
        tables.append([["Class", "Pixels", "Metres", "Nests"], *map(_class_row, card.classes)])
    else:
        facts.append(("Classes", ", ".join(card.class_names)))
    if card.accuracy:
        tables.append([["Measured", ""], *([name, f"{value:.4g}"] for name, value in card.accuracy.items())])
    return "\n\n".join([facts_text(facts), *map(aligned, tables)])


def _input(card: Card) -> list[tuple[str, str]]:
    if card.classifying:
        side, ground_m = card.classifying.input_px, card.classifying.ground_m
        return [("Input", f"{side} × {side} px" + (f", of {ground_m:g} m of ground" if ground_m else ""))]
    assert card.detecting is not None
    tiling, second = card.detecting.tiling, card.detecting.second_look
    company = second and second.company
    tiles = f"{'' if tiling.fixed else 'up to '}{tiling.tile_px} px, with a margin of {tiling.margin_px}"
    return [
        ("Tiles", f"{tiles}; one scale finds boxes of {_span(tiling.box_px)} px"),
        ("Second look", f"at {second.crop_px} px, from score {second.candidate_score:g}" if second else ""),
        ("Company", f"{company.odds:g} times the odds within {company.reach:g} lengths" if company else ""),
    ]


def _class_row(facts: ClassFacts) -> list[str]:
    return [facts.name, _span(facts.size_px), _span(facts.size_m), "yes" if facts.nests else "no"]


def _span(ends: tuple[float, float] | None) -> str:
    return f"{ends[0]:.4g}–{ends[1]:.4g}" if ends else "unknown"
