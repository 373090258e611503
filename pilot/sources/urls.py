from django.urls import path

from pilot.sources import api, pages

urlpatterns = [
    path("import/", pages.upload, name="import"),
    path("runs/export/", pages.export, name="runs-export"),
]
api_patterns = [
    path("imports/check/", api.ImportCheck.as_view()),
    path("runs/export/", api.RunExport.as_view()),
]
