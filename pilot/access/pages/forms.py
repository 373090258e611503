"""What the forms for users and tokens share."""

import secrets
from collections.abc import Collection
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from pilot.access.selectors import folded, reach_of, token_by_secret
from pilot.core.errors import RefusedError
from pilot.web.pages import PageRequest


def chosen_projects(form: QueryDict, known: Collection[str]) -> list[str]:
    """Empty for all projects, which only its own box says. A ref may hold a comma, so nothing is split."""
    ticked, new = form.getlist("projects"), form.get("new_project", "").strip()
    if not set(ticked) <= set(known):
        raise RefusedError("unknown_project", "must be among those listed; reload the page", "projects")
    if new and not any(map(str.isalnum, new)):
        raise RefusedError("invalid_project", "must be one project's id", "new_project")
    if new not in known and folded(new) in map(folded, known):
        raise RefusedError("near_miss", "differs from a listed project only in its letter case", "new_project")
    chosen = list(dict.fromkeys([*ticked, new] if new else ticked))
    if bool(chosen) == ("all_projects" in form):
        raise RefusedError("all_or_some", "must be either all of them, or one or more that you tick", "projects")
    return chosen


def token_form() -> dict[str, Any]:
    return {"form_key": secrets.token_hex(16)}


def show_token(request: PageRequest, secret: str, back: str) -> HttpResponse:
    token = token_by_secret(secret)
    context = {"secret": secret, "token": token, "reach": reach_of(token), "back": back}
    response = render(request, "access/token.html#secret" if request.htmx else "access/token.html", context)
    response["Cache-Control"] = "no-store"
    return response
