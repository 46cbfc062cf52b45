"""`vlab list`."""


def command() -> None:
    """List the bundled protocols, brains and agents."""
    from vlab.cli import terminal
    from vlab.commands.check import list_bundled

    for kind, entries in list_bundled().items():
        terminal.show([kind, ""], list(entries.items()), most=None)
