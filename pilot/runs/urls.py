from django.urls import path

from pilot.runs.automations import api as automations
from pilot.runs.automations import pages as settings
from pilot.runs.automations.step_map_page import step_map
from pilot.runs.imports import api as imports
from pilot.runs.imports import pages as import_pages
from pilot.runs.ingest import api as reports
from pilot.runs.search import api as runs
from pilot.runs.search.pages import run_detail, run_list
from pilot.runs.triage import urls as triage

urlpatterns = [
    path("runs/", run_list.run_list, name="runs"),
    path("runs/<int:pk>/", run_detail.run_detail, name="run"),
    path("automations/<int:pk>/settings/", settings.automation_settings, name="automation-settings"),
    path("automations/<int:pk>/step-map/", step_map, name="step-map"),
    path("projects/<int:pk>/", settings.project_settings, name="project"),
    path("imports/", import_pages.import_list, name="imports"),
    path("imports/<int:pk>/", import_pages.import_detail, name="import-detail"),
    *triage.urlpatterns,
]
api_patterns = [
    path("events/", reports.Events.as_view()),
    path("observations/", reports.Observations.as_view()),
    path("shadow-comparisons/", reports.ShadowComparisons.as_view()),
    path("runs/", runs.Runs.as_view()),
    path("runs/<int:pk>/", runs.OneRun.as_view()),
    path("runs/<int:pk>/events/", runs.EventsOfRun.as_view()),
    path("projects/", automations.Projects.as_view()),
    path("projects/<int:pk>/", automations.OneProject.as_view()),
    path("automations/", automations.Automations.as_view()),
    path("automations/<int:pk>/", automations.OneAutomation.as_view()),
    path("imports/", imports.Imports.as_view()),
    path("imports/<int:pk>/", imports.OneImport.as_view()),
    path("imports/<int:pk>/rows/", imports.RowsOfImport.as_view()),
    *triage.api_patterns,
]
