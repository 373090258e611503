"""One's own password and tokens. Every role has this page."""

from django.contrib import auth
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from pilot.access.models import User
from pilot.access.pages.forms import chosen_projects, show_token, token_form
from pilot.access.schemas import NewToken
from pilot.access.selectors import project_choices, token_rows
from pilot.access.services.tokens import create_token, revoke_token
from pilot.access.services.users import change_own_password
from pilot.core.roles import CAPABILITIES, Role
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, signed_in


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def account(request: PageRequest) -> HttpResponse:
    user = _user(request)
    if request.method == "POST":
        change_own_password(user, request.POST.get("old_password", ""), request.POST.get("password", ""))
        auth.update_session_auth_hash(request, user)
        return done(request, reverse("account"), "Your password is changed, and your other sign-ins have ended.")
    context = {
        "user": user,
        "tokens": token_rows(user),
        "roles": [role for role in Role if CAPABILITIES[role] <= request.actor.capabilities],
        "projects": project_choices(request.actor),
        **token_form(),
    }
    return render(request, "access/account.html", context)


@require_POST
@signed_in
def new_token(request: PageRequest) -> HttpResponse:
    projects = chosen_projects(request.POST, project_choices(request.actor))
    wanted = read_record(NewToken, request.POST, owner=request.actor.name, projects=projects)
    return show_token(request, create_token(request.actor, wanted), reverse("account"))


@require_POST
@signed_in
def token_revocation(request: PageRequest, pk: int) -> HttpResponse:
    revoke_token(request.actor, get_object_or_404(_user(request).tokens, pk=pk))
    return done(request, reverse("account"), "The token is revoked.")


def _user(request: PageRequest) -> User:
    assert isinstance(request.user, User)
    return request.user
