"""`overflight evaluate`."""

from overflight.errors import UsageError


def evaluate() -> None:
    raise UsageError("this command is not built yet")
