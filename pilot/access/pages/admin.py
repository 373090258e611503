"""Users and tokens."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.models import Token, User
from pilot.access.schemas import NewToken, NewUser, UserChange
from pilot.access.selectors import all_tokens, shown_of_user
from pilot.access.services.tokens import create_token, revoke_token
from pilot.access.services.users import change_user, create_user
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability, Role
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(Capability.ADMIN, post=Capability.ADMIN)
def user_list(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        user = create_user(request.actor, read_record(NewUser, request.POST))
        return done(request, reverse("users"), f"{user.username} can now sign in.")
    context = {
        "users": User.objects.order_by("is_service", "username"),
        "tokens": all_tokens().reverse(),
        "roles": list(Role),
    }
    return render(request, "access/users.html", context)


@page(Capability.ADMIN, post=Capability.ADMIN)
def user_detail(request: PageRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    if request.method == "POST":
        change_user(request.actor, user, read_record(UserChange, request.POST))
        return done(request, reverse("users"), f"{user.username} is changed.")
    return render(
        request,
        "access/user.html",
        {"subject": user, "revision": revision_of(shown_of_user(user)), "roles": list(Role)},
    )


@page(post=Capability.ADMIN)
def new_token(request: PageRequest) -> HttpResponse:
    secret = create_token(request.actor, read_record(NewToken, request.POST))
    response = render(request, "access/token.html#secret" if request.htmx else "access/token.html", {"secret": secret})
    response["Cache-Control"] = "no-store"
    return response


@page(post=Capability.ADMIN)
def token_revocation(request: PageRequest, pk: int) -> HttpResponse:
    revoke_token(request.actor, get_object_or_404(Token, pk=pk))
    return done(request, reverse("users"), "The token is revoked.")
