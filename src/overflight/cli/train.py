"""`overflight train`."""

from overflight.errors import UsageError


def train() -> None:
    raise UsageError("this command is not built yet")
