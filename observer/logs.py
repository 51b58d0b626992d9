"""Logging to standard error, with the configuration's secrets blanked out."""

import logging
import re
import time
from collections.abc import Iterable

_SHORTEST_SECRET = 4  # blanking out `a` would garble every line
# Other people's passwords turn up too, as in the error of a job that could not connect.
_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)|((?:password|pwd)=)[^\s&;]+", re.I)
_secrets: set[str] = set()


class _Formatter(logging.Formatter):
    converter = staticmethod(time.gmtime)

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging(level: int = logging.WARNING) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("observer").setLevel(level)
    for noisy in ("sqlglot", "apscheduler"):  # what they warn of, we report ourselves
        logging.getLogger(noisy).setLevel(logging.ERROR)


def hide(secrets: Iterable[str]) -> None:
    _secrets.update(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _PASSWORD.sub(r"\1\2***", text)
