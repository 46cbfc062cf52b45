"""Trials back into the words of a protocol file: the inverse of `design.trials`."""

from vlab.design.trials import Order, Trial

_OUTCOMES = {0.0: "-", 1.0: "+"}


def write_trials(order: Order, joint: str = "&") -> str:
    """Write an order. `joint` may be "" where every cue is one letter."""
    return " then ".join(
        ", ".join(f"{times} " * (times != 1) + write_item(item, joint) for times, item in mix)
        for mix in order.mixes
    )


def write_item(item: Trial | Order, joint: str = "&") -> str:
    if isinstance(item, Order):
        return f"({write_trials(item, joint)})"
    outcome = "?" if item.probe else _OUTCOMES.get(item.us, f"+({item.us!r})")
    return joint.join(item.cues) + outcome + (f"@{item.context}" if item.context else "")
