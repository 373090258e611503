from django.urls import path

from pilot.intake import api, pages

urlpatterns = [
    path("intakes/", pages.intake_list, name="intakes"),
]
api_patterns = [
    path("intakes/", api.Intakes.as_view()),
    path("intakes/<int:pk>/", api.OneIntake.as_view()),
]
