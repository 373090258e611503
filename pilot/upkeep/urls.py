from django.urls import path

from pilot.upkeep import pages

urlpatterns = [
    path("healthz", pages.healthz, name="healthz"),
    path("metrics", pages.metrics, name="metrics"),
    path("workers/", pages.workers, name="workers"),
]
