"""`%load_ext trainpace` gives each notebook cell that trains its verdict. The work is done by the program."""

from __future__ import annotations

from typing import Any

from trainpace.cell import Cell, find_program

_hooks: dict[str, Any] = {}
_running: list[Cell] = []


def load_ipython_extension(shell: Any) -> None:
    program = find_program()

    def before(cell: Any) -> None:
        # That gives a verdict of its own.
        if "trainpace run" not in cell.raw_cell:
            _running.append(Cell(shell, program))

    def after(result: Any) -> None:
        # The cell that loaded the extension had no start.
        if _running:
            _running.pop().end(result.error_in_exec)

    _hooks.update(pre_run_cell=before, post_run_cell=after)
    for event, hook in _hooks.items():
        shell.events.register(event, hook)


def unload_ipython_extension(shell: Any) -> None:
    while _running:
        _running.pop().end(None)
    while _hooks:
        shell.events.unregister(*_hooks.popitem())
