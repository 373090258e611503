from csp.decorators import csp_update
from django.shortcuts import render
from django.urls import path

from pilot.web.schema import schema_document

# Swagger UI sets style attributes. Its page shows nothing that a user wrote.
_api_docs = csp_update({"style-src": ["'unsafe-inline'"]})(lambda request: render(request, "web/api_docs.html"))

api_patterns = [
    path("schema/", schema_document, name="schema"),
    path("docs/", _api_docs, name="docs"),
]
