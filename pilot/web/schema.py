"""The OpenAPI description of an ApiView, and of the whole API."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.renderers import OpenApiJsonRenderer

from pilot.web.examples import example_body


class PilotSchema(AutoSchema):
    def get_auth(self) -> list[dict[str, Any]]:
        scheme = {"type": "http", "scheme": "bearer", "description": "From `pilot token create`."}
        kind = ResolvedComponent.SECURITY_SCHEMA
        token = ResolvedComponent("token", kind, scheme, "token")  # type: ignore[no-untyped-call]
        self.registry.register_on_missing(token)
        return [{"token": []}]

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False  # lists name their page's schema themselves

    def get_operation_id(self) -> str:
        operation_id = super().get_operation_id()
        return operation_id if "{" in self.path else operation_id.replace("_retrieve", "_list")

    def _get_request_body(self, direction: Any = "request") -> Any:
        method, self.method = self.method, "POST" if self.method == "DELETE" else self.method  # it may take a reason
        try:
            body = super()._get_request_body(direction)  # type: ignore[no-untyped-call]
        finally:
            self.method = method
        for media_type, content in (body["content"] if body else {}).items():
            content["example"] = example_body(method, self.path.removeprefix("/api/v1/"), media_type)
        return body

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        schema, _ = super()._get_request_for_media_type(serializer, direction)  # type: ignore[no-untyped-call]
        return schema, True


@csrf_exempt
@require_safe
def schema_document(request: HttpRequest) -> HttpResponse:
    """It needs no token, so it is built once, and nothing in the request reaches it."""
    return HttpResponse(_document(), content_type="application/json")


@cache
def _document() -> bytes:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    rendered: bytes = OpenApiJsonRenderer().render(schema, renderer_context={})
    return rendered
