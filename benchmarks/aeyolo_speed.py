"""The bundled AE-YOLO beside the same network in eager PyTorch, and each variant's time there."""

import functools

import numpy as np
import torch

from benchmarks import ground
from benchmarks.harness import Row, in_turns, option_parser, report
from overflight import Detector
from overflight.evaluation.paper_protocol import INPUT_PX
from overflight.training.aeyolo.network import Yolo
from overflight.training.aeyolo.trained import open_network
from overflight.training.aeyolo.variants import VARIANTS

SIZE = f"{INPUT_PX}×{INPUT_PX}"


@torch.inference_mode()
def main() -> None:
    options = option_parser(__doc__).parse_args()
    rounds = 1 if options.quick else 5
    rgb, _ = ground.busy_airport(options.data, INPUT_PX)
    detector = Detector("ae-yolo")
    torch.set_num_threads(detector.threads)
    # The authors' code feeds planes, PyTorch's default layout, and each layer follows its input's.
    planes = np.ascontiguousarray(rgb.transpose(2, 0, 1))
    tile = torch.from_numpy(planes).permute(1, 2, 0)[None]

    calls = {"ours": functools.partial(detector, rgb), "eager": functools.partial(open_network(), tile)}
    medians = in_turns(calls, rounds, repeats=2 if options.quick else 15)
    ms = {name: 1000 * seconds for name, seconds in medians.items()}
    peer = "the bare network in eager PyTorch"
    rows = [Row(f'`Detector("ae-yolo")` call, {SIZE} array', ms["ours"], "ms", ms["eager"], peer, times=3)]

    # Weights do not change the time, so these need no training.
    networks = {name: functools.partial(Yolo(variant, 1).eval(), tile) for name, variant in VARIANTS.items()}
    for name, seconds in in_turns(networks, rounds, repeats=1 if options.quick else 2).items():
        rows.append(Row(f"`{name}` in eager PyTorch, {SIZE}", 1000 * seconds, "ms"))
    report("aeyolo_speed", rows, save=not options.quick)


if __name__ == "__main__":
    main()
