"""`overflight serve`."""

from pathlib import Path
from typing import Annotated

import typer

from overflight.cli import options
from overflight.cli.progress import say
from overflight.cli.raster_options import Bands, band_numbers
from overflight.errors import require_extra

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000

Host = Annotated[
    str, typer.Option("--host", metavar="ADDRESS", help="Where to listen. All but loopback needs a token.")
]
Port = Annotated[int, typer.Option("--port", metavar="PORT", min=0, max=65535, help="0 picks a free one.")]
Folder = Annotated[
    Path | None,
    typer.Argument(metavar="[FOLDER]", exists=True, file_okay=False, help="Pictures to open where they lie."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", metavar="NAME_OR_FILE", help="A model to serve in place of the default. Repeatable."
    ),
]
WorkspaceFolder = Annotated[
    Path, typer.Option("--workspace", metavar="DIR", help="Where uploads and cached tiles are kept.")
]
MaxUpload = Annotated[int, typer.Option("--max-upload", metavar="MB", min=1, help="The largest upload.")]


def serve(
    folder: Folder = None,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    model: Models = None,
    min_score: options.MinScore = None,
    gsd: options.Gsd = None,
    bands: Bands = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    workspace: WorkspaceFolder = Path("~/.overflight"),
    max_upload: MaxUpload = 8000,
) -> None:
    """Start the web page and the HTTP API."""
    require_extra("serve")
    from overflight.jobs.served_models import ServedModels
    from overflight.jobs.service import Service
    from overflight.jobs.workspace import Workspace
    from overflight.web.app import service_app
    from overflight.web.server import Listener

    with Listener(host, port) as listener:
        models = ServedModels(model or [], min_score=min_score, threads=threads, device=device)
        own_folder = Workspace(workspace.expanduser(), max_upload)
        with Service(models, own_folder, folder, gsd, band_numbers(bands)) as service:
            say(f"Serving at {listener.url}  (Ctrl-C stops)")
            listener.run(service_app(service, listener.token))
