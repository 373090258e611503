from django.urls import path

from pilot.sources import api, pages
from pilot.sources.traces.api import Traces

urlpatterns = [
    path("import/", pages.upload, name="import"),
    path("runs/export/", pages.export, name="runs-export"),
]
api_patterns = [
    path("imports/check/", api.ImportCheck.as_view()),
    path("runs/export/", api.RunExport.as_view()),
    path("otlp/v1/traces", Traces.as_view()),  # exporters add /v1/traces, with no slash, to their endpoint
]
