"""Spells out invisible characters in every page, so that no template has to remember to."""

import re

from django.http import HttpRequest, HttpResponse

from pilot.core.validation.invisible import INVISIBLE, spelled_out
from pilot.web.middleware import Responder

# A form or a script sends these back, so they keep their value. Each is drawn in a box of its own, or not at all.
_SENT_BACK = re.compile(
    r"""(<textarea\b.*?</textarea>|\s(?:value|name|id|for|href|hx-(?!confirm)[\w-]+|data-[\w-]+)=(?:"[^"]*"|'[^']*'))""",
    re.DOTALL,
)


def spell_out_invisible(respond: Responder) -> Responder:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        is_page = not response.streaming and response.get("Content-Type", "").startswith("text/html")
        if is_page and INVISIBLE.search(html := response.content.decode()):
            parts = enumerate(_SENT_BACK.split(html))
            response.content = "".join(_as_references(part) if n % 2 else spelled_out(part) for n, part in parts)
        return response

    return middleware


def _as_references(html: str) -> str:
    return INVISIBLE.sub(lambda found: f"&#{ord(found[0])};", html)
