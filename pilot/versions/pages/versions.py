"""What the forms of a version's page do: compare it, decide on it, and declare its renames."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from pilot.core.errors import RefusedError
from pilot.core.roles import Capability
from pilot.versions import renaming, selectors, services
from pilot.versions.schemas import CompareQuery, RenameRequest, VersionDecision
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ)
def compare(request: PageRequest) -> HttpResponse:
    query = read_record(CompareQuery, request.GET)
    return redirect(reverse("version", args=[query.version], query={"against": query.against}))


@page(post=Capability.APPROVE)
def decide(request: PageRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.visible_versions(request.actor), pk=pk)
    actions = {"approve": services.approve_version, "decline": services.decline_version}
    if (act := actions.get(request.POST.get("action", ""))) is None:
        raise RefusedError("unknown_value", "must be approve or decline", "action")
    act(request.actor, found, read_record(VersionDecision, request.POST))
    return done(request, reverse("version", args=[pk]), f"Version {found.label} is now {found.state}.")


@page(post=Capability.APPROVE)
def renames(request: PageRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.visible_versions(request.actor), pk=pk)
    is_withdrawal = request.POST.get("action") == "withdraw"
    act = renaming.withdraw_rename if is_withdrawal else renaming.declare_rename
    step_ids = {end: request.POST.get(end, "") for end in ("from", "to")}  # their spaces are part of them
    act(request.actor, found, read_record(RenameRequest, request.POST, **step_ids))
    return done(
        request, reverse("version", args=[pk]), f"The rename is {'withdrawn' if is_withdrawal else 'declared'}."
    )
