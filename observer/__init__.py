"""Lineage-aware data observability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from observer.detect.backtest import backtest
    from observer.lineage.sql import extract_lineage

__all__ = ["backtest", "extract_lineage"]

# Loaded on first use, so that commands do not pay for libraries that they never call.
_HOMES = {"backtest": "observer.detect.backtest", "extract_lineage": "observer.lineage.sql"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'observer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
