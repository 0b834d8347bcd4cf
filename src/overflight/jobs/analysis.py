"""A whole run of `detect` or `classify`: from what the user asks for to the files written."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from overflight.errors import InputError
from overflight.imagery.opening import check_options
from overflight.imagery.sources import find_sources, shown_names
from overflight.jobs.batch import Progress, outcomes_of
from overflight.jobs.flights import Flights
from overflight.jobs.journal import journal_path, opened_journal
from overflight.jobs.request import Request
from overflight.jobs.survey import Survey
from overflight.jobs.works import opened_work
from overflight.outputs.run import Run
from overflight.outputs.tally import Tally
from overflight.outputs.terminal import terminal_writer
from overflight.outputs.writers import check_targets, destination, format_of, open_writers


@dataclass(frozen=True)
class Summary:
    run: Run
    tally: Tally
    written: list[Path]


def analyse(request: Request, progress: Progress, note: Callable[[str], None]) -> Summary:
    """Go through every input, telling `note` of each that fails. A wrong call is refused before any work."""
    check_options(request.gsd_m, request.bands, request.date)
    for path in request.out:
        format_of(path, request.task)
    sources = find_sources(request.sources)
    names = shown_names(source.source if isinstance(source, InputError) else source for source in sources)
    inputs = list(names.values())
    check_targets(request.targets, filter(None, [*names, request.model, request.within]))
    survey = Survey(request.within, request.counts, inputs, note)

    tally = Tally()
    failures: list[InputError] = []
    with ExitStack() as stack:
        journal = stack.enter_context(opened_journal(journal_path(request.targets, request.sources), note))
        work = stack.enter_context(opened_work(request, names, journal, survey.windows))
        model, min_score = work.analyst.model, work.analyst.min_score
        classes = model.card.class_names
        run = Run(request.task, model.name, classes, min_score, inputs, request.top, failures=failures)
        writers = stack.enter_context(open_writers(request.out, run))
        write = writers.write if request.out else stack.enter_context(terminal_writer(run))
        flights = Flights(request, names, work.frame_result, note)
        outcomes = stack.enter_context(closing(outcomes_of(sources, work, flights.video, progress)))
        for outcome in survey.counted(flights.with_photos_placed(outcomes)):
            try:
                if isinstance(outcome, InputError):
                    raise outcome
                tally.add(outcome)
                write(outcome)
            except InputError as error:
                # An output that cannot hold a video refuses each of its frames.
                if not failures or error.args != failures[-1].args:
                    failures.append(error)
                    note(f"error: {error}")
        counts = survey.write_counts(classes)
    written = [destination(path, run) for path in request.out if path in writers.filled]
    return Summary(run, tally, [*written, *filter(None, [counts])])
