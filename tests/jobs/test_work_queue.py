import threading
from concurrent.futures import wait

import pytest

from overflight.errors import InputError
from overflight.jobs.work_queue import BusyError, WorkQueue


@pytest.fixture
def queue():
    queue = WorkQueue(workers=1, limit=2)
    yield queue
    queue.close()


def test_running_work_shows_progress_and_stops_at_its_next_report(queue):
    reported, go_on, steps = threading.Event(), threading.Event(), []

    def work(progress):
        for step in range(1, 5):
            progress(step, 4)
            steps.append(step)
            reported.set()
            go_on.wait()

    running, waiting = queue.submit(work), queue.submit(work)
    reported.wait()
    assert (running.state, running.share_done, waiting.state) == ("running", 0.25, "waiting")
    with pytest.raises(BusyError):
        queue.submit(work)
    waiting.cancel()
    running.cancel()
    go_on.set()
    queue.close()
    assert (running.state, waiting.state, steps, len(queue)) == ("cancelled", "cancelled", [1], 0)


def test_a_place_is_given_back_when_preparing_fails(queue):
    with pytest.raises(KeyError), queue.place():
        assert len(queue) == 1
        raise KeyError
    assert len(queue) == 0


def test_a_failure_is_kept_and_the_worker_goes_on(queue):
    def fail(progress):
        raise InputError("a.jpg", "is empty")

    failed, after = queue.submit(fail), queue.submit(lambda progress: 7)
    wait([failed.future, after.future])
    assert (failed.state, failed.error, after.future.result()) == ("failed", "a.jpg: is empty", 7)
