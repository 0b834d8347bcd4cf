import cv2
import numpy as np
import pytest
import torch

from overflight.datasets.dataset import Sample
from overflight.geometry import Window, centres
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import Mistakes
from overflight.training.twolook.networks import FirstLook
from overflight.training.twolook.scouting import Scout

OBJECT, LOOK_ALIKE = (40, 40, 72, 72), (200, 200, 232, 232)


class BrightnessFinder(FirstLook):
    """It is sure of each whole patch that stands out, and names its box."""

    def forward(self, tiles):
        count, side = tiles.shape[:2]
        scores, boxes = torch.zeros(count, side // 8, side // 8), torch.zeros(count, side // 8, side // 8, 4)
        for index, rgb in enumerate(tiles.numpy()):
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(np.uint8(rgb[:, :, 0] > 127))[2][
                1:
            ]:
                if min(x, y) > 0 and max(x + width, y + height) < side and width > 12:
                    cell = index, (y + height // 2) // 8, (x + width // 2) // 8
                    scores[cell], boxes[cell] = 0.95, torch.tensor([x, y, x + width, y + height])
        return scores.reshape(count, -1, 1), boxes.reshape(count, -1, 4)


@pytest.mark.parametrize("fully_labelled", [True, False])
def test_a_sure_look_alike_is_a_mistake_only_on_reviewed_ground(tmp_path, monkeypatch, fully_labelled):
    monkeypatch.setattr("overflight.training.twolook.scouting.through_another_sensor", lambda rgb, _: rgb)
    rgb = np.zeros((280, 280, 3), np.uint8)
    for square in (OBJECT, LOOK_ALIKE):
        cv2.circle(rgb, (square[0] + 16, square[1] + 16), 16, (255, 255, 255), -1)
    cv2.imwrite(str(tmp_path / "two.png"), rgb)
    labels = np.float32([OBJECT]), np.zeros(1, int), np.zeros(1, bool)
    sample = Sample(tmp_path / "two.png", Window(0, 0, 280, 280), "train", *labels, None, fully_labelled)
    mistakes = Mistakes()
    scout = Scout(BrightnessFinder(1), Ground([sample], 0), mistakes)
    for seed in range(10):
        scout.explore(np.random.default_rng(seed))
    noted = mistakes.xyxy[: mistakes.count[0]]
    assert (len(noted) > 0) == fully_labelled
    assert centres(noted) == pytest.approx(216, abs=3)
