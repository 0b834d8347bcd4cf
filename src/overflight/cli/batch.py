"""What `detect`, `classify` and `demo` show of a run."""

from typing import TYPE_CHECKING

import typer

from overflight.cli.progress import say, shown_progress
from overflight.text import counted

if TYPE_CHECKING:
    from overflight.jobs.request import Request


def run_batch(request: "Request") -> None:
    """Show its progress and its summary, and exit with 1 if any input failed."""
    from overflight.jobs.analysis import analyse
    from overflight.outputs.tally import counts_in_words

    with shown_progress("Detecting" if request.task == "detect" else "Classifying") as update:
        summary = analyse(request, update, say)
    run, tally = summary.run, summary.tally
    if tally.counts:
        inputs = counted(len(tally.counts), "input")
        if all(count.is_outside for count in tally.counts):
            say(f"Nothing was searched: no input covers an area of {request.within}.")
        elif request.task == "detect":
            say(f"Found in {inputs}: {counts_in_words(tally.totals) or 'nothing'}.")
        elif request.out:
            say(f"Classified {inputs}.")
    for path in summary.written:
        say(f"Wrote {path}")
    if run.failures:
        if len(run.inputs) > 1:
            say(f"{len(run.failures):,} of {counted(len(run.inputs), 'input')} failed.")
        raise typer.Exit(1)
