"""What a trusted reverse proxy may tell us: where a request came from, and who has signed in there."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject

from pilot.access.models import User
from pilot.access.selectors import users_named
from pilot.access.services.names import lock_names
from pilot.audit import services as audit
from pilot.core.actor import SYSTEM
from pilot.core.errors import ForbiddenError, RefusedError
from pilot.core.validation.values import checked_ref
from pilot.storage.transactions import write_transaction
from pilot.web.middleware import Responder


def is_trusted(text: str) -> bool:
    address = _address(text)
    return address is not None and any(address in network for network in settings.PILOT.trusted_proxies)


def client_address(peer: str, forwarded_for: str) -> str:
    """Each proxy appends whom it heard from. What stands left of the first stranger was written by that stranger."""
    client = peer
    for text in reversed(forwarded_for.split(",")):
        if not is_trusted(client) or (address := _address(text)) is None:
            break
        client = str(address)
    return client


def _address(text: str) -> IPv4Address | IPv6Address | None:
    text = text.strip()
    if text.startswith("[") or text.count(":") == 1:  # some load balancers add the port
        text = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _user_for(header: str) -> User:
    """The person whom the proxy names. An unknown one is created only under PILOT_PROXY_NEW_USER_ROLE."""
    name = _user_name(header)
    # Whatever the letter case: one person must not become two, and then approve their own proposal.
    user = users_named(name).first() or _create(name.lower())
    if user.is_service or not user.is_active:
        raise ForbiddenError("inactive_user", "your name belongs to a deactivated user or to a service account")
    return user


def _user_name(header: str) -> str:
    name, at, domain = header.partition("@")
    own_domain = settings.PILOT.proxy_email_domain.removeprefix("@").lower()
    if at and not (own_domain and domain.lower() == own_domain):
        message = "the proxy sent an e-mail address, which pilot never stores; see PILOT_PROXY_EMAIL_DOMAIN"
        raise ForbiddenError("email_address", message)
    unusable = ForbiddenError("invalid_user_name", "the proxy must send one name, with no spaces or commas")
    if "," in name:  # a header that came twice: the proxy added to the client's, and did not replace it
        raise unusable
    try:
        return checked_ref(name)
    except RefusedError:
        raise unusable from None


def _create(name: str) -> User:
    role = settings.PILOT.proxy_new_user_role
    if role is None:
        raise ForbiddenError("unknown_user", "you are signed in at the proxy, but have no user here; ask an admin")
    with write_transaction():
        lock_names()
        if not (user := users_named(name).first()):
            user = User.objects.create(username=name, role=role, password="!")
            audit.record(SYSTEM, "user.create", f"user:{name}", role=role, projects=[], proxy=True)
    return user


def read_proxy_headers(respond: Responder) -> Responder:
    """Takes the client's address, and the user's name, from the headers of a proxy in PILOT_TRUSTED_PROXIES."""
    if not settings.PILOT.trusted_proxies:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponse:
        peer = request.META.get("REMOTE_ADDR", "")
        if is_trusted(peer):
            request.META["REMOTE_ADDR"] = client_address(peer, request.META.get("HTTP_X_FORWARDED_FOR", ""))
            header = settings.PILOT.proxy_user_header
            if header and (name := request.headers.get(header, "").strip()):
                # No session is made, so access ends when the proxy's does. Lazy, because the API takes tokens alone.
                request.user = SimpleLazyObject(lambda: _user_for(name))  # type: ignore[assignment]
                request.is_signed_in_by_proxy = True  # type: ignore[attr-defined]
        return respond(request)

    return middleware
