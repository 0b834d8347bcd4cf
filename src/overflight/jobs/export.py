"""Export a model for another program, and say what the exported file can do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from overflight.datasets.loading import load_datasets
from overflight.errors import UsageError
from overflight.evaluation.detection import DetectionScores, evaluate_detector
from overflight.files import written_whole
from overflight.inference.detector import Detector
from overflight.inference.search import Progress
from overflight.models.exporting import Target, best_gsd_m, exported, input_side_px
from overflight.models.floating import float_graph
from overflight.models.model_file import Model, open_model
from overflight.outputs.writers import check_targets
from overflight.text import counted


def export_model(
    name_or_path: str,
    target: Target,
    out: Path,
    *,
    side_px: int | None = None,
    data: Sequence[Path] = (),
    progress: Progress | None = None,
) -> list[str]:
    """Write the file, and return the notes that it also holds. With `data`, it is measured on those."""
    model = open_model(name_or_path)
    if out.suffix.lower() != ".onnx":
        raise UsageError(f"{out}: an exported model is an .onnx file")
    check_targets([out], [model.path])
    side_px = input_side_px(model, target, side_px)
    if data:
        model.require("detect")

    min_score, notes = model.card.min_score, [f"Input: float32 [1, 3, {side_px}, {side_px}], RGB in 0..1."]
    if detecting := model.card.detecting:
        least_px, greatest_px = detecting.tiling.box_px
        gsd_m = best_gsd_m(model.card)
        scale = f": give it imagery of about {gsd_m:.2g} m a pixel" if gsd_m else ""
        notes.append(f"It works at one scale, on objects {least_px:g} to {greatest_px:g} px long{scale}.")
        if detecting.second_look:
            notes.append("The model's second network, which rejects false alarms, is left out.")
        if detecting.second_look or data:
            min_score, accuracy = _measured(model, data, progress) if data else _measured_in_training(model)
            notes.append(accuracy)
    notes.append(f"Use the threshold {min_score:.2f}.")

    proto = exported(model, target, side_px, round(min_score, 2), " ".join(notes))
    with written_whole(out) as draft:
        draft.write_bytes(proto.SerializeToString())
    return notes


def _measured(model: Model, data: Sequence[Path], progress: Progress | None) -> tuple[float, str]:
    """The exported network's own threshold and accuracy, beside the whole model's."""
    assert model.card.detecting is not None
    dataset = load_datasets(data).split("val")
    if dataset.task != "detect" or not set(dataset.classes) & set(model.card.class_names):
        raise UsageError(f"--data has no box labelled {' or '.join(model.card.class_names)}")
    card = structs.replace(model.card, detecting=structs.replace(model.card.detecting, second_look=None))
    dense = replace(model, card=card, graphs={"first": float_graph(model.graph("first"))})
    alone = evaluate_detector(Detector(dense), dataset, min_score="best", progress=progress)
    if not alone.labels:
        raise UsageError("the val split of --data has no box to measure on")
    whole = evaluate_detector(Detector(model), dataset, progress=progress)
    return alone.min_score, (
        f"Run at every scale on {counted(alone.pictures, 'validation picture')}, it has {_in_words(alone)};"
        f" the whole model has {_in_words(whole)}."
    )


def _measured_in_training(model: Model) -> tuple[float, str]:
    accuracy = model.card.accuracy
    if not {"first_look_ap50", "first_look_min_score", "ap50"} <= accuracy.keys():
        raise UsageError(
            f"an export leaves out the second network of {model.name}, and the first was never measured"
            " alone: name labelled pictures with --data"
        )
    return accuracy["first_look_min_score"], (
        "Run at every scale on the validation pictures of its training, it has"
        f" AP50 {100 * accuracy['first_look_ap50']:.1f}; the whole model has {100 * accuracy['ap50']:.1f}."
    )


def _in_words(scores: DetectionScores) -> str:
    return (
        f"AP50 {100 * scores.ap50:.1f}, recall {100 * scores.recall:.1f}"
        f" and {scores.false_alarms_per_mp:.2g} false alarms a megapixel"
    )
