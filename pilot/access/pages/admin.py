"""Users and tokens."""

from django.contrib import auth
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.models import Token, User
from pilot.access.pages.forms import chosen_projects, show_token, token_form
from pilot.access.schemas import NewServiceAccount, NewToken, NewUser, UserChange
from pilot.access.selectors import project_choices, shown_of_user, token_rows
from pilot.access.services.tokens import create_service_account, create_token, revoke_token
from pilot.access.services.users import change_user, create_user
from pilot.core.errors import RefusedError
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability, Role
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page

_NEW_ACCOUNT = "a new service account"  # no user's name has a space


@page(Capability.ADMIN, post=Capability.ADMIN)
def user_list(request: PageRequest) -> HttpResponse:
    known = project_choices(request.actor)
    if request.method == "POST":
        wanted = read_record(NewUser, request.POST, projects=chosen_projects(request.POST, known))
        return done(request, reverse("users"), f"{create_user(request.actor, wanted).username} can now sign in.")
    context = {
        "users": User.objects.order_by("is_service", "username"),
        "tokens": token_rows(),
        "roles": list(Role),
        "projects": known,
        "new_account": _NEW_ACCOUNT,
        **token_form(),
    }
    return render(request, "access/users.html", context)


@page(Capability.ADMIN, post=Capability.ADMIN)
def user_detail(request: PageRequest, pk: int) -> HttpResponse:
    user, known = get_object_or_404(User, pk=pk), project_choices(request.actor)
    if request.method == "POST":
        change = read_record(UserChange, request.POST, projects=chosen_projects(request.POST, known))
        user = change_user(request.actor, user, change)
        if change.password:
            auth.update_session_auth_hash(request, user)  # it keeps this sign-in if the user is the admin
        news = " Their other sign-ins have ended, and a lock-out is lifted." if change.password else ""
        return done(request, reverse("users"), f"{user.username} is changed.{news}")
    context = {
        "subject": user,
        "revision": revision_of(shown_of_user(user)),
        "roles": list(Role),
        "projects": known,
        "tokens": token_rows(user),
    }
    return render(request, "access/user.html", context)


@page(post=Capability.ADMIN)
def new_token(request: PageRequest) -> HttpResponse:
    form, owner = request.POST, request.POST.get("owner", "")
    projects = chosen_projects(form, project_choices(request.actor))
    if owner == _NEW_ACCOUNT:
        secret = create_service_account(request.actor, read_record(NewServiceAccount, form, projects=projects))
    else:
        wanted = read_record(NewToken, form, projects=projects)
        if not User.objects.filter(username=wanted.owner).exists():
            raise RefusedError("unknown_user", "must be one of those listed", "owner")
        secret = create_token(request.actor, wanted)
    return show_token(request, secret, reverse("users"))


@page(post=Capability.ADMIN)
def token_revocation(request: PageRequest, pk: int) -> HttpResponse:
    revoke_token(request.actor, get_object_or_404(Token, pk=pk))
    return done(request, reverse("users"), "The token is revoked.")
