import os

import pytest
from web_helpers import CHROMIUM, Visitor, chromium, served


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with served(tmp_path_factory.mktemp("server")) as (address, _):
        yield address


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("no chromium is on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def arrive(browser, url):
    """Bring a new visitor. None may meet an error in the page's script, or leave the server."""
    visitors = []

    def arrival(view="experiment"):
        visitors.append(Visitor(browser, url, view))
        return visitors[-1]

    yield arrival
    for visitor in visitors:
        visitor.page.context.close()
        assert visitor.faults == []
        assert all(request.startswith((url, "data:")) for request in visitor.requests)
