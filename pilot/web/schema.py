"""The OpenAPI description of an ApiView."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent


class PilotSchema(AutoSchema):
    def get_auth(self) -> list[dict[str, Any]]:
        scheme = {"type": "http", "scheme": "bearer", "description": "From `pilot token create`."}
        self.registry.register_on_missing(
            ResolvedComponent("token", ResolvedComponent.SECURITY_SCHEMA, scheme, "token")
        )
        return [{"token": []}]

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False  # lists name their page's schema themselves

    def get_operation_id(self) -> str:
        operation_id = super().get_operation_id()
        return operation_id if "{" in self.path else operation_id.replace("_retrieve", "_list")

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        schema, _ = super()._get_request_for_media_type(serializer, direction)  # type: ignore[no-untyped-call]
        return schema, True
