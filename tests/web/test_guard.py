import pytest
from starlette.datastructures import Headers

from vlab.web.guard import refusal


@pytest.mark.parametrize(
    ("host", "origin", "method", "allowed"),
    [
        ("127.0.0.1:8000", None, "GET", True),
        ("localhost:8000", "http://localhost:8000", "GET", True),
        ("[::1]:8000", "http://[::1]:8000", "GET", True),
        ("lab.example:8000", "http://lab.example:8000", "GET", False),
        ("127.0.0.1.lab.example", None, "GET", False),
        ("127.0.0.1:8000", "http://127.0.0.1:8001", "GET", False),
        ("127.0.0.1:8000", "null", "GET", False),
        ("127.0.0.1:8000", None, "POST", False),
        ("[", None, "GET", False),
        ("", None, "GET", False),
    ],
)
def test_only_the_labs_own_page_is_answered(host, origin, method, allowed):
    headers = Headers({"host": host} | ({"origin": origin} if origin else {}))
    assert (refusal(headers, method, "127.0.0.1") is None) == allowed
