"""The `overflight` command: its subcommands, and how their errors become messages and exit statuses."""

import io
import signal
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from overflight.cli.classify import classify
from overflight.cli.demo import demo
from overflight.cli.detect import detect
from overflight.cli.evaluate import evaluate
from overflight.cli.export import export
from overflight.cli.inspect import inspect
from overflight.cli.progress import say
from overflight.cli.redundancy import redundancy
from overflight.cli.serve import serve
from overflight.cli.train import train
from overflight.cli.watch import watch
from overflight.errors import OverflightError, UsageError

_INTERRUPTED = 130


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except OverflightError as error:
            say(f"error: {error}")
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except KeyboardInterrupt:
            say("Stopped.")
            raise typer.Exit(_INTERRUPTED) from None


# Plain help, because Rich takes longer to import than all the rest of `--help`.
app = typer.Typer(
    name="overflight",
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (demo, detect, classify, watch, train, evaluate, export, inspect, redundancy, serve):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"overflight {version('overflight')}")
        raise typer.Exit


@app.callback()
def _overflight(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find airplanes and name ground scenes in satellite and drone imagery."""


def main() -> None:
    # A scheduler or `docker stop` then ends the work as Ctrl-C does, with its progress kept.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow's remarks on a file's tags name no file, and what matters becomes our own error.
    warnings.filterwarnings("ignore", module="PIL")
    app()
