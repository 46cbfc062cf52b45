"""A worker process. It reads pickled jobs from the server that started it, and answers likewise."""

import os
import pickle
import queue
import shutil
import sys
import threading
import time
from typing import IO, Any

from vlab.web.faults import explained

_EVERY = 0.1  # seconds between reports of progress


def main(scratch: str) -> None:
    os.chdir(scratch)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a brain prints is not an answer
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, scratch), daemon=True).start()
    reported = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > _EVERY:
            reported = time.monotonic()
            send(answers, ("progress", done / max(total, 1)))

    while job := jobs.get():
        reported = time.monotonic()
        try:
            work, arguments = pickle.loads(job)
            send(answers, ("done", work(*arguments, progress=progress)))
        except Exception as error:
            send(answers, ("failed", str(explained(error))))


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _listen(jobs: queue.SimpleQueue[bytes], scratch: str) -> None:
    """Pass jobs on, and end the process, even in mid-job, once the server is gone."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
