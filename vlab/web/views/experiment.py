"""The curves and claims of the experiment on the bench."""

from shiny import reactive

from vlab import reading
from vlab.errors import VlabError
from vlab.reading import Place
from vlab.web.model.plan import Plan
from vlab.web.views.html import html
from vlab.web.views.job import Arguments, Job
from vlab.web.views.visit import Visit, checked, put
from vlab.web.work.experiment import draw

_REM_PER_INCH = 6.8  # makes a figure's labels nearly as large as the page's text
_CLAIM_ROW, _CLAIMS_IN_SIGHT = 2.4, 4  # rem, and rows


def show(visit: Visit) -> None:
    measure, wide = visit.field("show", "response"), visit.field("wide")
    room = reactive.Value((50.0, 44.0))

    @visit.action
    def resize(width: float, height: float) -> None:
        """Take the room for results, in rem."""
        width, height = (reading.number(each, Place("size")) for each in (width, height))
        put(room, (min(max(width, 20), 200), min(max(height, 20), 200)))

    def arguments(plan: Plan, show: str, room: tuple[float, float]) -> Arguments:
        claims = min(len(plan.protocol.claims), _CLAIMS_IN_SIGHT)
        height = room[1] - _CLAIM_ROW * (claims + 1) * bool(claims)
        height -= 3 * _CLAIM_ROW * bool(plan.protocol.observed)  # so that they are seen to follow
        return (
            plan,
            show,
            (room[0] / _REM_PER_INCH, min(height, 0.5 * room[0] + 26) / _REM_PER_INCH),
        )

    job = Job(visit, "run", draw, checked(arguments, visit.plan, measure, room), view="experiment")

    @visit.pane
    def results_head() -> str:
        draft, drawn = visit.draft(), job.result()
        return html(
            "results_head",
            title=draft.title,
            show=measure(),
            wide=bool(wide()),
            mended=not isinstance(visit.plan(), VlabError),
            other=drawn and drawn.name not in (draft.name, draft.stem),
        )

    @visit.pane
    def results() -> str:
        return html("results", drawn=job.result())

    @visit.pane
    def results_notes() -> str:
        plan = visit.plan()
        return html("results_notes", plan=None if isinstance(plan, VlabError) else plan)
