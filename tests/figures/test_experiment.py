import pytest

import vlab


def test_the_figure_draws_the_summary_with_each_rats_point_at_test():
    results = vlab.run("renewal", ["rw", "redish"], subjects=5)
    panels = results.plot().axes
    assert [axes.get_title() for axes in panels] == ["training", "extinction", "test", "", "", ""]
    means = results.summary().filter(brain="redish")
    curve = means.filter(group="ABB", phase="extinction")["response"].to_numpy()
    assert panels[4].lines[1].get_ydata() == pytest.approx(curve)
    bars = [bar.get_height() for bar in panels[5].patches]
    assert bars == pytest.approx(means.filter(phase="test")["response"].to_list())
    rats = results.trials.filter(brain="redish", phase="test")["response"]
    assert sorted(panels[5].lines[0].get_ydata()) == sorted(rats)


def test_a_huge_design_is_cut_down_and_says_so():
    design = {"groups": [f"g{n}" for n in range(30)], "phases": [{"trials": "A+"}] * 20}
    figure = vlab.run(design, "rw", subjects=1).plot("prediction")
    assert [axes.get_title() for axes in figure.axes][::11] == ["phase 1", "phase 20"]
    assert any("At most 12 phases" in text.get_text() for text in figure.texts)


def test_a_figure_takes_the_size_that_a_journal_asks_for():
    figure = vlab.run("renewal", ["rw", "redish"]).plot(title="", size=(7, 4))
    assert figure.get_size_inches() == pytest.approx([7, 4])


def test_sessions_are_divided():
    figure = vlab.run({"phases": [{"trials": "4 A+, 4 B-", "sessions": 3}]}, "rw").plot()
    assert [line[0, 0] for line in figure.axes[0].collections[-1].get_segments()] == [4.5, 8.5]


def test_counterbalanced_groups_pool_into_one_curve():
    design = {
        "groups": {"drug": ["saline", "muscimol"], "box": ["X", "Y"]},
        "phases": [{"trials": "3 A+", "context": {"X": "X", "Y": "Y"}}],
    }
    results = vlab.run(design, "rw")
    saline, _ = results.plot(by="drug").axes[0].lines
    means = results.trials.filter(drug="saline")["response"].to_numpy().reshape(-1, 3).mean(axis=0)
    assert saline.get_ydata() == pytest.approx(means)


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_the_same_results_give_the_same_file(kind):
    results = vlab.run("blocking", "rw")
    assert results.plot().render(kind) == results.plot().render(kind)
