"""Progress bars that bypass stdout, as the text that a terminal would have got."""

from __future__ import annotations

import re
import sys

HTML_BAR = re.compile(r"""<progress value=["'](\d+)["'][^>]*? max=["'](\d+)["']""")


def frame_of_html_bar(page: str) -> str:
    """Hugging Face's Trainer and fastai draw theirs so."""
    bar = HTML_BAR.search(page)
    return f"\r  0%|          | {bar[1]}/{bar[2]} [00:00<?, ?it/s]" if bar else ""


def frames_of_widget_bars() -> str:
    """tqdm's, the outermost first."""
    tqdm = sys.modules.get("tqdm.std")
    try:
        bars = [bar for bar in list(tqdm.tqdm._instances) if hasattr(bar, "container")] if tqdm else []
        frames = [
            bar.format_meter(**{**bar.format_dict, "ncols": None, "bar_format": None})
            for bar in sorted(bars, key=lambda bar: bar.start_t)
        ]
    except (AttributeError, RuntimeError, TypeError):
        # One is being made or closed.
        return ""
    return "".join("\n" * depth + "\r" + frame + "\x1b[A" * depth for depth, frame in enumerate(frames))
