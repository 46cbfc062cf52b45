import asyncio
import time
from pathlib import Path

import psutil
import pytest
import web_work

from vlab.errors import VlabError
from vlab.web import limits
from vlab.web.pool import Pool


async def ignore(done):
    pass


@pytest.fixture
def with_pool(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(web_work.__file__).parent))

    async def run(story):
        pool = Pool(web_work.whereabouts, size=1)
        try:
            await story(pool)
        finally:
            pool.close()

    return lambda story: asyncio.run(asyncio.wait_for(run(story), 300))


def test_cancelling_ends_the_process_and_clears_its_folder(with_pool):
    async def story(pool):
        pid, folder = await pool.run(web_work.whereabouts, (), ignore)
        with pytest.raises(VlabError, match="Mend it"):
            await pool.run(web_work.mistaken, (), ignore)
        assert await pool.run(web_work.whereabouts, (), ignore) == (pid, folder)
        reports = asyncio.Queue()
        task = asyncio.create_task(pool.run(web_work.endless, (), reports.put))
        while await reports.get() != 0.25:
            pass
        task.cancel()
        assert (await pool.run(web_work.whereabouts, (), ignore))[0] != pid
        deadline = time.monotonic() + 60
        while Path(folder).exists() and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        assert not psutil.pid_exists(pid) and not Path(folder).exists()

    with_pool(story)


@pytest.mark.parametrize(
    ("work", "limit", "words"),
    [
        (web_work.endless, "SECONDS", "seconds of work"),
        (web_work.endless, "MEMORY", "MiB of memory"),
        (web_work.dying, None, "ended early"),
    ],
)
def test_work_that_overruns_or_dies_gets_a_message(with_pool, monkeypatch, work, limit, words):
    async def story(pool):
        first = await pool.run(web_work.whereabouts, (), ignore)
        with monkeypatch.context() as patch, pytest.raises(VlabError, match=words):
            if limit:
                patch.setattr(limits, limit, 0)
            await pool.run(work, (), ignore)
        assert await pool.run(web_work.whereabouts, (), ignore) != first

    with_pool(story)
