"""The Sources page, and the page on which one is retired."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.sources.following.schemas import Retirement, SourceQuery
from pilot.sources.following.selectors import filter_sources, visible_sources
from pilot.sources.following.services import retire_source
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate


@page(Capability.READ)
def source_list(request: PageRequest) -> HttpResponse:
    query = read_record(SourceQuery, request.GET)
    context = {"page": paginate(filter_sources(request.actor, query), query), "query": query}
    return render(request, "sources/list.html", context)


@page(Capability.READ, post=Capability.APPROVE)
def source_detail(request: PageRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(visible_sources(request.actor), pk=pk)
    if request.method == "POST":
        retire_source(request.actor, source, read_record(Retirement, request.POST))
        return done(request, reverse("source", args=[pk]), "The source is retired.")
    return render(request, "sources/detail.html", {"source": source})
