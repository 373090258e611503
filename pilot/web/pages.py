"""What every page view uses: the guard, and the answer to a form that worked."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import reverse
from django.utils.cache import patch_vary_headers
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.core.validation.leaks import find_leak

View = Callable[..., HttpResponseBase]

_LONGEST_RETURN_ADDRESS = 4000


class PageRequest(HttpRequest):
    actor: Actor
    htmx: HtmxDetails


def page(get: Capability | None = None, *, post: Capability | None = None) -> Callable[[View], View]:
    """Opens a view to signed-in users who have the capability that each method needs."""
    needs = {method: needed for method, needed in {"GET": get, "HEAD": get, "POST": post}.items() if needed}

    def decorate(view: View) -> View:
        @signed_in
        @wraps(view)
        def guarded(request: PageRequest, **kwargs: Any) -> HttpResponseBase:
            if request.method not in needs:
                return HttpResponseNotAllowed(needs)
            if request.path == "/" and not request.actor.can(Capability.READ):
                return HttpResponseRedirect(reverse("account"))  # a reporter's home
            request.actor.require(needs[request.method])
            return view(request, **kwargs)

        guarded.needs = needs  # type: ignore[attr-defined]
        return guarded

    return decorate


def signed_in(view: View) -> View:
    @wraps(view)
    def guarded(request: PageRequest, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        request.actor = request.user.actor
        response = view(request, **kwargs)
        # Not no-store: the Back button must bring back what was typed in a form.
        response.headers.setdefault("Cache-Control", "private, no-cache")
        patch_vary_headers(response, ["HX-Request"])
        return response

    return guarded


def _to_sign_in(request: PageRequest) -> HttpResponse:
    if request.htmx:
        return HttpResponse(status=401)  # the page's script says that the sign-in has expired
    address = request.get_full_path()
    typed = (text for name, values in request.GET.lists() for text in (name, *values))
    is_safe = len(address) <= _LONGEST_RETURN_ADDRESS and not any(map(find_leak, typed))
    return redirect_to_login(address if is_safe else request.path)


def done(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """After a form has worked: go to `url`, and show `message` there."""
    if message:
        messages.success(request, message)
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(url)
    return HttpResponseRedirect(url, status=303)
