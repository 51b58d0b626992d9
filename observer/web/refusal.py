"""The page for a browser that was not let in. It stands alone, as the style sheets need a token."""

from base64 import b64encode
from hashlib import sha256
from html import escape

_STYLE = (
    ":root{color-scheme:light dark}"
    "body{max-width:32em;margin:20vh auto;padding:0 1em;font:15px/1.5 system-ui,sans-serif}"
)
STYLE_SOURCE = f"'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"


def refusal_page(status: int, reason: str) -> str:
    title = "Sign in" if status == 401 else "Not allowed"
    if status == 401:
        reason = (
            "The observer has no valid token from this browser. If it had one, it has been"
            " replaced. Give your name as the user name, and the token as the password"
        )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title} · observer</title><style>{_STYLE}</style>"
        f'<main class="page"><div class="card empty"><h1>{title}</h1>'
        f"<p>{escape(reason[:1].upper() + reason[1:])}.</p>"
        '<a href="">Try again</a></div></main></html>'
    )
