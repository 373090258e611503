"""Forms that never send typed text back: a refusal changes the error box alone."""

from typing import Any

from django import template
from django.template import Context
from django.template.loader import render_to_string
from django.urls import reverse

register = template.Library()


@register.simple_block_tag(takes_context=True)
def form(
    context: Context,
    content: str,
    route: str = "",
    *arguments: Any,
    upload: bool = False,
    css: str = "",
    revision: str = "",
) -> str:
    """`{% form "url-name" pk %}…{% endform %}`. With no route, it posts to the page's own address.

    A form that decides or saves takes the `revision` of what its page shows.
    """
    return render_to_string(
        "web/form.html",
        {
            "action": reverse(route, args=arguments) if route else "",
            "content": content,
            "upload": upload,
            "css": css,
            "revision": revision,
            "csrf_token": context.get("csrf_token"),
        },
    )
