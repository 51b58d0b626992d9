"""Notices that the configuration's files have changed."""

from collections.abc import Callable
from pathlib import Path

from observer.config.loading import files_of
from observer.config.settings import Settings
from observer.model.errors import InputError

Stamps = dict[Path, tuple[int, int] | None]


class Reloader:
    def __init__(self, settings: Settings, load: Callable[[], Settings]) -> None:
        self._settings = settings
        self._load = load
        self._loaded = self._seen = _stamps(settings)

    def poll(self) -> Settings | None:
        """The new settings, once the files have changed and then stayed still for one poll."""
        previous, self._seen = self._seen, _stamps(self._settings)
        if self._seen == self._loaded or self._seen != previous:
            return None
        self._loaded = self._seen
        settings = self._load()
        old = self._settings
        if settings.store != old.store or settings.server.listen != old.server.listen:
            raise InputError("a change of `store` or `server.listen` needs a restart")
        self._settings = settings
        if settings.files != old.files:
            self._loaded = self._seen = _stamps(settings)
        return settings


def _stamps(settings: Settings) -> Stamps:
    return {path: _stamp(path) for path in files_of(settings)}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # an editor is replacing it; if it stays away, loading says so
    return status.st_mtime_ns, status.st_size
