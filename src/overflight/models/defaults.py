"""The model that each task uses unless told otherwise. `--help` shows them, so this imports nothing."""

DEFAULT_DETECTOR = "airplanes"
DEFAULT_CLASSIFIER = "scenes"
