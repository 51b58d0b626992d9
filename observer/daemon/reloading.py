"""Notices that the configuration's files have changed."""

from collections.abc import Callable
from pathlib import Path

from observer.config.loading import DOTENV, files_of
from observer.config.settings import Settings
from observer.model.errors import InputError

Stamps = dict[Path, tuple[int, ...] | None]


class Reloader:
    def __init__(self, settings: Settings, load: Callable[[], Settings]) -> None:
        self._settings = settings
        self._load = load
        self._seen = _stamps(settings)
        # Which files to stamp is known only after loading, by when they may have changed again.
        self._loaded: Stamps | None = None

    def poll(self) -> Settings | None:
        """The settings, once the files may have changed and then have stayed still for one poll.

        Refused ones are tried at every poll: the mistake may be in a file that is not watched yet.
        """
        previous, self._seen = self._seen, _stamps(self._settings)
        if self._seen == self._loaded or self._seen != previous:
            return None
        self._loaded = None
        settings, old = self._load(), self._settings
        if settings.store != old.store or settings.server.listen != old.server.listen:
            raise InputError("a change of `store` or `server.listen` needs a restart")
        self._settings = settings
        return settings

    def accept(self) -> None:
        """The settings of the last poll are in force."""
        self._loaded = self._seen


def _stamps(settings: Settings) -> Stamps:
    dotenv = settings.files[0].with_name(DOTENV)
    return {path: _stamp(path) for path in (*files_of(settings), dotenv)}


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # an editor is replacing it; if it stays away, loading says so
    # Some deployments give every file the same time.
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
