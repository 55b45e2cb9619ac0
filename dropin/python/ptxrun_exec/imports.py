"""Adapting a module once the program has imported it, so that nothing slow is imported on our account."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The modules that are adapted have no types that we could name.
Adapter = Callable[[Any], None]


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.adapters: dict[str, list[Adapter]] = {}
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.adapters or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.remove(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                for adapt in self.adapters[name]:
                    adapt(module)

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def after_import(name: str, adapt: Adapter) -> None:
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.adapters.setdefault(name, []).append(adapt)
