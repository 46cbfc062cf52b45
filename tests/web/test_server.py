import signal
import socket
import sys
import time

import psutil
import pytest
from web_helpers import served
from websockets.sync.client import connect

import vlab


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    with pytest.raises(vlab.VlabError, match=r"needs shiny.*\[web\]"):
        vlab.serve()


def test_a_port_in_use_gets_a_message():
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(vlab.VlabError, match="in use.*another --port"):
        vlab.serve(taken.getsockname()[1], browser=False)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_and_leaves_nothing_behind(tmp_path, ending):
    if signal.getsignal(ending) == signal.SIG_IGN:
        pytest.skip("the server would inherit that this signal is ignored")
    with (
        served(tmp_path) as (url, server),
        connect(f"ws{url[4:]}websocket/", proxy=None, open_timeout=120) as visit,
    ):
        visit.recv(120)
        process = psutil.Process(server.pid)
        assert {c.laddr.ip for c in process.net_connections()} == {"127.0.0.1"}
        while not (workers := process.children()):
            time.sleep(0.05)
        server.send_signal(ending)
        assert server.wait(120) == 0
    assert not any(worker.is_running() for worker in workers)
    assert list(tmp_path.iterdir()) == []
