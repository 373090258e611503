"""The list of imports, and the page on which one is withdrawn."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.runs.imports.schemas import ImportQuery, Withdrawal
from pilot.runs.imports.selectors import filter_imports, visible_imports
from pilot.runs.imports.withdrawal import withdraw_import
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate


@page(Capability.READ)
def import_list(request: PageRequest) -> HttpResponse:
    query = read_record(ImportQuery, request.GET)
    context = {"page": paginate(filter_imports(request.actor, query), query), "query": query}
    return render(request, "imports/list.html", context)


@page(Capability.READ, post=Capability.OPERATE)
def import_detail(request: PageRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(visible_imports(request.actor), pk=pk)
    if request.method == "POST":
        withdraw_import(request.actor, pk, read_record(Withdrawal, request.POST))
        return done(request, reverse("import-detail", args=[pk]), "The import is withdrawn.")
    return render(request, "imports/detail.html", {"source": source})
