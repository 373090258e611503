from django.urls import path

from pilot.programme import api

api_patterns = [
    path("status/", api.ProgrammeStatus.as_view()),
    path("config/", api.Config.as_view()),
    path("config/plan/", api.ConfigPlan.as_view()),
]
