"""Small invented data files."""

import polars as pl
import pytest

from vlab.data.read import read_data
from vlab.errors import VlabError

LONG = """\
subject,group,phase,trial,response
r1,sham,training,1,2.5
r1,sham,training,2,61
r1,sham,test,1,70
r2,sham,training,1,0
r2,sham,training,2,
r2,sham,test,1,55.25
r3,lesion,training,1,4
r3,lesion,training,2,48
r3,lesion,test,1,12
"""
SCORES = [2.5, 61, 70, 0, None, 55.25, 4, 48, 12]


class Files:
    """Writes text to files in one folder, and reads them as a user would."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, text, name="data.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def workbook(self, name="data.xlsx", **sheets):
        import xlsxwriter

        with xlsxwriter.Workbook(self.folder / name, {"strings_to_numbers": True}) as book:
            for tab, text in sheets.items():
                sheet = book.add_worksheet(tab)
                for index, line in enumerate(text.splitlines()):
                    sheet.write_row(index, 0, line.split(","))
        return self.folder / name

    def read(self, text, **options):
        return read_data(self.write(text), **options)

    def refusal(self, source, **options):
        with pytest.raises(VlabError) as caught:
            read_data(self.write(source) if isinstance(source, str | bytes) else source, **options)
        return str(caught.value)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def column(data, *names):
    table = data.trials.cast({pl.Enum: pl.String})
    return table[names[0]].to_list() if len(names) == 1 else table.select(names).rows()


def noted(data, words):
    return any(words in note for note in data.notes)
