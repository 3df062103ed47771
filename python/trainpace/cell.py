"""Has the program record one cell: passes the cell's output on, and shows the verdicts that come back."""

from __future__ import annotations

import contextlib
import contextvars
import ctypes
import html
import json
import os
import queue
import shutil
import subprocess
import sys
import sysconfig
import threading
import time
from typing import IO, Any

from trainpace.widgets import frame_of_html_bar, frames_of_widget_bars

# Most cells have ended by then, and cost nothing.
QUIET_SECONDS = 1.0
PATIENCE_SECONDS = 15
PR_SET_PTRACER = 0x59616D61
# The frame keeps the report's styles from the notebook's.
FRAME = '<iframe sandbox="allow-scripts" style="width:100%;height:44em;border:0" srcdoc="{}"></iframe>'


def find_program() -> str:
    # A kernel's PATH often lacks its own environment.
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", f"{os.name}_user"), *os.get_exec_path()]
    program = shutil.which("trainpace", path=os.pathsep.join(folders))
    if program is None:
        raise ImportError("the trainpace program is not beside this Python or on PATH; install the wheel again")
    return program


class Cell:
    def __init__(self, shell: Any, program: str) -> None:
        self._shell = shell
        self._program = program
        self._name = f"{shell.execution_count} of kernel {os.getpid()}"
        self._ended = threading.Event()
        self._messages: queue.Queue[dict[str, object]] = queue.Queue(10_000)
        self._is_recorded = False
        self._exit = 0
        self._last_frame = ""
        self._display: Any = None
        self._streams = [sys.stdout, sys.stderr]
        self._writes = [self._listen_to(stream) for stream in self._streams]
        if hasattr(shell.display_pub, "register_hook"):
            shell.display_pub.register_hook(self._see_display)
        # The context tells the kernel which cell a thread's output belongs to.
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._record,), daemon=True)
        self._thread.start()

    def end(self, error: BaseException | None) -> None:
        for stream, (original, ours) in zip(self._streams, self._writes):
            if vars(stream).get("write") is ours:
                vars(stream)["write"] = original
        if hasattr(self._shell.display_pub, "unregister_hook"):
            self._shell.display_pub.unregister_hook(self._see_display)
        if error is not None:
            self._exit = 130 if isinstance(error, KeyboardInterrupt) else 1
            self._pass_on(f"\n{type(error).__name__}: {error}\n")
        self._ended.set()
        self._thread.join(PATIENCE_SECONDS)

    def _listen_to(self, stream: Any) -> tuple[Any, Any]:
        original, on_stderr = stream.write, stream is sys.stderr

        def write(text: str) -> Any:
            self._pass_on(text, on_stderr)
            return original(text)

        with contextlib.suppress(AttributeError):
            stream.write = write
        return original, write

    def _see_display(self, message: Any) -> Any:
        frame = frame_of_html_bar(message["content"].get("data", {}).get("text/html", ""))
        if frame and frame != self._last_frame:
            self._last_frame = frame
            self._pass_on(frame)
        return message

    def _pass_on(self, text: object, on_stderr: bool = True) -> None:
        """Never waits, and never fails."""
        if self._is_recorded and text and isinstance(text, str):
            with contextlib.suppress(queue.Full):
                self._messages.put_nowait({"text": text, "on_stderr": on_stderr})

    def _record(self) -> None:
        if self._ended.wait(QUIET_SECONDS):
            return
        command = [self._program, "--notebook-cell", str(os.getpid())]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with contextlib.suppress(OSError), subprocess.Popen(command, text=True, **pipes) as recorder:
            if sys.platform == "linux":
                # Yama lets only an ancestor read our memory, unless we name another.
                ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(recorder.pid), 0, 0, 0)
            self._is_recorded = True
            threading.Thread(target=self._feed, args=(recorder.stdin,), daemon=True).start()
            for line in recorder.stdout or ():
                self._show(json.loads(line))

    def _feed(self, pipe: IO[str]) -> None:
        next_look = 0.0
        with contextlib.suppress(OSError, ValueError):
            while not (self._ended.is_set() and self._messages.empty()):
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + 0.05
                    self._pass_on("" if self._ended.is_set() else frames_of_widget_bars())
                with contextlib.suppress(queue.Empty):
                    print(json.dumps(self._messages.get(timeout=0.05)), file=pipe, flush=True)
            print(json.dumps({"exit": self._exit, "cell": self._name}), file=pipe, flush=True)

    def _show(self, verdict: dict[str, str]) -> None:
        data = {"text/html": FRAME.format(html.escape(verdict["html"])), "text/plain": f"trainpace: {verdict['text']}"}
        if self._display is None:
            self._display = sys.modules["IPython.display"].display(data, raw=True, display_id=True)
        else:
            self._display.update(data, raw=True)
