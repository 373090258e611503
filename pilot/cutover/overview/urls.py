from django.urls import path

from pilot.cutover.overview import pages

urlpatterns = [
    path("", pages.overview, name="overview"),
    path("automations/<int:pk>/", pages.automation_detail, name="automation"),
]
