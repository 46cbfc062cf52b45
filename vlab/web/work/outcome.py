"""What a command saves, read back for the page to show and to hand out."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

RESULTS = ".results"  # no upload's name starts with a dot


class Outcome(NamedTuple):
    """`command` writes the same `files`, which here also have the figure as SVG and PDF."""

    command: str
    files: dict[str, bytes]

    @property
    def body(self) -> str:
        """Give the report's HTML, in which users' text is escaped, to stand inside the page."""
        return self.files["report.html"].decode().partition("<body>")[2].rpartition("</body>")[0]

    def zipped(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self.files.items():
                archive.writestr(name, content)
        return buffer.getvalue()


@contextmanager
def scratch() -> Iterator[None]:
    """Work in an empty folder, so that files go by the names they would have for the user."""
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, chdir(folder):
        yield


def collect(command: str, results: Any) -> Outcome:
    """Gather the files that these results were saved as."""
    paths = sorted(results.folder.glob("[!.]*"))
    files = {path.name: path.read_bytes() for path in paths}
    figure = results.plot()
    return Outcome(command, files | {f"figure.{k}": figure.render(k) for k in ("svg", "pdf")})
