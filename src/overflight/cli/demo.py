"""`overflight demo`."""

from overflight.errors import UsageError


def demo() -> None:
    raise UsageError("this command is not built yet")
