"""Teams, mail, and whatever else Apprise reaches."""

import logging
import re
from typing import TYPE_CHECKING

from observer.config.channels import AppriseSettings
from observer.notify.channels.base import DeliveryError, Outgoing
from observer.notify.channels.http import reveal
from observer.notify.channels.plain import plain_body, plain_line, shortened

if TYPE_CHECKING:
    from apprise import NotifyBase

LONGEST_TITLE = 200
LONGEST_BODY = 12_000  # Teams takes 28 KB, and escapes add to it

# Apprise escapes the body for each service. It leaves the title, and some services' mentions.
_MARKUP_IN_TITLE = re.compile(r"(?<=\])(?=\()|(?<=<)(?=\S)")
_MENTION = re.compile(r"(?<=@)(?=everyone|here|channel|all\b|room\b)|(?<=<)(?=[@!])")
_ZERO_WIDTH_SPACE = "\u200b"


class AppriseChannel:
    def __init__(self, settings: AppriseSettings, timeout: int) -> None:
        self._url = settings.url
        self._timeout = timeout

    def deliver(self, outgoing: Outgoing) -> None:
        service, message = self.service(), outgoing.entry.message
        from apprise import Apprise, NotifyFormat

        title = _MARKUP_IN_TITLE.sub(" ", f"{message.mark} {plain_line(message.title)}")
        body = plain_body(message) or title
        with Apprise(service).notify(
            title=_without_mentions(shortened(title, LONGEST_TITLE)),
            body=_without_mentions(shortened(body, LONGEST_BODY)),
            body_format=NotifyFormat.TEXT,
            timeout=self._timeout,
        ) as result:
            if not result:
                raise DeliveryError(
                    f"Apprise could not deliver by {service.service_name}; "
                    "`apprise -vv -b test URL` says why"
                )

    def service(self) -> "NotifyBase":
        """Contacts nobody, so it also tells whether the channel is set up right."""
        try:
            from apprise import Apprise
        except ImportError as error:
            raise DeliveryError("Apprise is not installed; install observer[apprise]") from error
        # Its log quotes parts of the URL, which is a secret.
        logging.getLogger("apprise").disabled = True
        service = Apprise.instantiate(reveal(self._url))
        if service is None:
            raise DeliveryError("its `url` is not one that Apprise knows")
        return service


def _without_mentions(text: str) -> str:
    return _MENTION.sub(_ZERO_WIDTH_SPACE, text)
