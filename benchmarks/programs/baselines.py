"""Routes that do the least that Django and DRF can: no token, no leak screen, no index, no judging."""

from typing import Any

from django.db import models, transaction
from django.http import HttpResponse
from django.template import engines
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ModelSerializer
from rest_framework.views import APIView

from pilot.core.roles import Capability
from pilot.web.pages import PageRequest, page


class PlainEvent(models.Model):
    boundary = models.CharField(max_length=200)
    project_id = models.CharField(max_length=200)
    automation_id = models.CharField(max_length=200)
    run_id = models.CharField(max_length=200)
    status = models.CharField(max_length=200, blank=True)
    safe_summary = models.CharField(max_length=512, blank=True)
    attempt_count = models.IntegerField()
    claim_id = models.CharField(max_length=200)
    runner_id = models.CharField(max_length=200)
    evidence_refs: Any = models.JSONField(default=list)
    observed_at = models.DateTimeField()

    class Meta:
        app_label = "benchmarks"


class PlainEventSerializer(ModelSerializer[Any]):
    class Meta:
        model = PlainEvent
        fields = "__all__"


class PlainEvents(APIView):
    def post(self, request: Request) -> Response:
        serializer = PlainEventSerializer(data=request.data, many=isinstance(request.data, list))
        serializer.is_valid(raise_exception=True)
        with transaction.atomic():
            saved = serializer.save()
        return Response({"accepted": len(saved) if isinstance(saved, list) else 1, "duplicates": 0, "errors": []})


_FRAME = engines["django"].from_string('{% extends "base.html" %}')


@page(Capability.READ)
def empty_page(request: PageRequest) -> HttpResponse:
    return HttpResponse(_FRAME.render({}, request))


urlpatterns = [path("api/v1/plain-events/", PlainEvents.as_view()), path("empty/", empty_page)]
