"""A small data set of white squares on black, in YOLO's layout."""

from PIL import Image

from tests.stand_ins import squares


def write_squares(root, boxes_by_split, *, size=(256, 192), name="airplane"):
    """`boxes_by_split` holds, for each split, a list of boxes for each picture."""
    width, height = size
    for split, pictures in boxes_by_split.items():
        for folder in ("images", "labels"):
            (root / folder / split).mkdir(parents=True)
        for number, boxes in enumerate(pictures):
            Image.fromarray(squares(width, height, boxes)).save(
                root / "images" / split / f"{split}{number}.png"
            )
            lines = [
                f"0 {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height}"
                f" {(x1 - x0) / width} {(y1 - y0) / height}\n"
                for x0, y0, x1, y1 in boxes
            ]
            (root / "labels" / split / f"{split}{number}.txt").write_text("".join(lines))
    splits = "".join(f"{split}: images/{split}\n" for split in boxes_by_split)
    (root / "data.yaml").write_text(f"{splits}names: [{name!r}]\n")
    return root


def square(x, y, side=16):
    return [x, y, x + side, y + side]


def scattered(counts):
    """For each split, so many pictures with a small and a large square, never in the same places."""
    numbers = iter(range(sum(counts.values())))
    return {
        split: [
            [square(20 + 7 * n, 30 + 3 * n), square(190 - 5 * n, 120, 32)]
            for _, n in zip(range(count), numbers, strict=False)
        ]
        for split, count in counts.items()
    }
