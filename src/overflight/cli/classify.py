"""`overflight classify`."""

from overflight.errors import UsageError


def classify() -> None:
    raise UsageError("this command is not built yet")
