import json

from vlab.web.model import gallery
from vlab.web.model.bench import Bench, Draft, History

BLOCKING = Draft("blocking", gallery.entry("blocking").text)


def test_only_an_edited_protocol_is_shelved_when_another_is_opened():
    assert Bench().opened(BLOCKING).shelf == ()
    mine = Bench().written("half typed")
    away = mine.opened(BLOCKING)
    assert away.shelf == (mine.draft,)
    assert away.opened(away.shelf[0]) == mine


def test_a_bench_survives_the_browsers_storage():
    bench = Bench().written("x").opened(BLOCKING).with_parameter("rw", "beta_on", "oops")
    assert Bench.of(json.loads(json.dumps(bench.document))) == bench


def test_typing_in_one_field_is_undone_at_once():
    history = History()
    for text, field in (("a", "first"), ("ab", "first"), ("abc", "second")):
        history = history.then(history.now.written(text), field)
    assert history.undone().now.draft.text == "ab"
    assert history.undone().undone().undone().now == Bench()
    assert history.undone().redone().redone().now == history.now
