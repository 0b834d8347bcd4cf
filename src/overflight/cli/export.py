"""`overflight export`."""

from overflight.errors import UsageError


def export() -> None:
    raise UsageError("this command is not built yet")
