"""Python runs this as it starts under `ptxrun exec`, since Triton and Numba have no entry point that they always load.

Any release of Python may run it, and it imports nothing until the program imports one of those.
"""

import os
import sys


class _Watcher:
    def __init__(self) -> None:
        self._is_waiting = sys.hexversion >= 0x030A0000

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if self._is_waiting and name in ("triton", "numba"):
            self._is_waiting = False
            from ptxrun_exec import is_under_exec, source_lines, uncompiled

            if is_under_exec():
                source_lines.install()
                uncompiled.install()


def _run_the_one_that_this_hides() -> None:
    folder = os.path.dirname(__file__)
    places = [index for index, each in enumerate(sys.path) if each == folder]
    if not places:
        return
    own = sys.modules.pop(__name__)
    del sys.path[places[0]]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.path.insert(places[0], folder)
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, _Watcher())
_run_the_one_that_this_hides()
