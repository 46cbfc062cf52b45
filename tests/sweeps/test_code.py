import subprocess
import sys

from vlab.sweeps.code import OwnCode

CELL = """
import attrs, numpy as np
STEP, WORDS = {"size": 0.5}, {"a", "b", "c"}
def helper(x):
    return x * STEP["size"] * len(WORDS)
@attrs.frozen
class Mine:
    rate: float = 0.2
    @property
    def twice(self):
        return 2 * self.rate
    @staticmethod
    def scale():
        return 7
    def learn(self, state, scene, us):
        return [helper(np.abs(u)) + 1 for u in us]
"""


def digest(cell):
    names = {"__name__": "__main__"}
    exec(cell, names)
    return OwnCode(names["Mine"]()).digest


def test_a_notebooks_brain_changes_with_all_that_it_calls():
    edits = [("+ 1", "+ 2"), ("x *", "x /"), ("0.5", "0.6"), ("np.abs", "np.exp")]
    edits += [("2 * self", "3 * self"), ("return 7", "return 8"), ("", "")]
    assert len({digest(CELL.replace(*edit)) for edit in edits}) == len(edits)


def test_it_is_the_same_in_a_new_process_and_beside_other_cells():
    show = "from vlab.sweeps.code import OwnCode; print(OwnCode(Mine()).digest)"
    script = f"unrelated = 3\n{CELL}\n{show}"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.strip() == digest(CELL)
