"""`overflight serve`."""

from overflight.errors import UsageError


def serve() -> None:
    raise UsageError("this command is not built yet")
