from django.urls import path

from pilot.sources import api, pages
from pilot.sources.following import api as following_api
from pilot.sources.following import pages as following_pages
from pilot.sources.traces.api import Traces

urlpatterns = [
    path("import/", pages.upload, name="import"),
    path("runs/export/", pages.export, name="runs-export"),
    path("sources/", following_pages.source_list, name="sources"),
    path("sources/<int:pk>/", following_pages.source_detail, name="source"),
]
api_patterns = [
    path("sources/", following_api.Sources.as_view()),
    path("sources/turns/", following_api.Turns.as_view()),
    path("sources/<int:pk>/", following_api.OneSource.as_view()),
    path("sources/<int:pk>/pages/", following_api.Pages.as_view()),
    path("sources/<int:pk>/retire/", following_api.Retire.as_view()),
    path("imports/check/", api.ImportCheck.as_view()),
    path("runs/export/", api.RunExport.as_view()),
    path("otlp/v1/traces", Traces.as_view()),  # exporters add /v1/traces, with no slash, to their endpoint
]
