"""Vega in a process of its own. It aborts on text that it cannot measure, which must not end the server."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache


def as_svg(specification: str) -> str | None:
    """A Vega-Lite specification drawn as SVG, or None if Vega died of it."""
    try:
        return _painter().submit(_draw, specification).result()
    except BrokenExecutor:
        _painter.cache_clear()
        return None


@cache
def _painter() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _draw(specification: str) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(specification, allowed_base_urls=[])
