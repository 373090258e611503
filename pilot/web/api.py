"""The base of every API view. A method with no `@operation` is closed."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, cast

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, PlainSerializer, WithJsonSchema, create_model
from pydantic_core import CoreSchema, core_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from pilot.core.actor import Actor
from pilot.core.errors import Problem, RefusedError, TooLargeError, UnsupportedError
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.core.roles import Capability, smallest_role_with
from pilot.core.times import format_time, from_ns
from pilot.core.validation.base import Record
from pilot.formats.wire import parse_json
from pilot.storage.keyset import Listing, M
from pilot.web.errors import refuse
from pilot.web.inputs import read_record
from pilot.web.paging import PageQuery, paginate

R = TypeVar("R", bound=Record)
Described = TypeVar("Described", bound=BaseModel)
Method = TypeVar("Method", bound=Callable[..., HttpResponseBase])


# A time in an answer: given as nanoseconds, sent as RFC 3339.
Timestamp = Annotated[
    int,
    PlainSerializer(lambda nanoseconds: format_time(from_ns(nanoseconds))),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class _AsStored:
    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        as_it_is = core_schema.plain_serializer_function_ser_schema(lambda value: value)
        return core_schema.json_or_python_schema(handler(source), core_schema.any_schema(), serialization=as_it_is)


# `Stored[Model]` in an answer: JSON that is described as Model and sent as it is. A later, stricter screen must not
# make what is already stored unreadable.
Stored = Annotated[Described, _AsStored()]


class Answer(BaseModel):
    """The base of what the API sends. It is built from stored values, which were screened on their way in."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, json_schema_serialization_defaults_required=True)


class Refusal(Answer):
    errors: list[Problem]


@cache
def page_of(row: type[BaseModel]) -> type[BaseModel]:
    """The schema of a list of `row`."""
    links: dict[str, Any] = {"next": (str | None, ...), "previous": (str | None, ...)}
    return create_model(f"{row.__name__}Page", results=(list[row], ...), **links)  # type: ignore[valid-type]


def operation(
    needs: Capability, *, answers: Any, body: Any = None, query: type[Record] | None = None
) -> Callable[[Method], Method]:
    """Opens a method to `needs`, and describes it. `answers` is a model, or maps statuses to models or None."""
    responses = dict.fromkeys((400, 401, 403, 404, 503, *((408, 409, 413) if body else ())), Refusal)
    described = extend_schema(
        request=body,
        parameters=_parameters(query) if query else [],
        responses={**responses, **(answers if isinstance(answers, Mapping) else {200: answers})},
        extensions={"x-smallest-role": smallest_role_with(frozenset({needs})).value},
    )

    def decorate(method: Method) -> Method:
        method.needs = needs  # type: ignore[attr-defined]
        return described(method)

    return decorate


def _parameters(query: type[Record]) -> list[OpenApiParameter]:
    schema = query.model_json_schema()

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node if item != {"type": "null"}]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return schema["$defs"][node["$ref"].rpartition("/")[2]]
        return {key: inlined(value) for key, value in node.items() if key != "title" and value is not None}

    return [
        OpenApiParameter(name, inlined(field), description=field.get("description", ""))
        for name, field in schema["properties"].items()
    ]


def answer(body: BaseModel, status: int = 200) -> HttpResponse:
    return HttpResponse(body.model_dump_json(by_alias=True), content_type="application/json", status=status)


def _unpacked(body: bytes, encoding: str) -> bytes:
    """It stops one byte past the limit, however much more the body would unpack to."""
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise UnsupportedError("unsupported_encoding", "Content-Encoding must be gzip, or absent")
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as packed:
            return packed.read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise RefusedError("invalid_gzip", "the body is not whole gzip, as Content-Encoding says") from None


class ApiView(APIView):
    actor: Actor
    http_method_names = ["get", "post", "patch", "delete", "head"]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # This replaces DRF's content negotiation and permissions, whose errors repeat what was sent.
        self.actor = cast(Actor, request.auth)
        if request.method in self.allowed_methods:
            self.actor.require(getattr(self, str(request.method).lower()).needs)

    def handle_exception(self, exc: Exception) -> Any:
        raise exc  # RefusalMiddleware and Django's handlers answer for pages and the API alike

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return refuse(
            request, 405, [Problem(None, "method_not_allowed", "the Allow header lists this route's methods")]
        )

    def raw_body(self) -> bytes:
        body: bytes = self.request.body
        if len(body) <= MAX_BODY_BYTES:
            body = _unpacked(body, self.request.headers.get("Content-Encoding", ""))
        if len(body) > MAX_BODY_BYTES:
            raise TooLargeError("body_too_large", "a request holds at most 16 MiB, also once it is unpacked")
        return body

    def json_body(self) -> Any:
        return parse_json(self.raw_body() or b"{}")

    def body(self, model: type[R]) -> R:
        return model.model_validate(self.json_body())

    def query(self, model: type[R]) -> R:
        return read_record(model, self.request.GET)

    def page(
        self, listing: Listing[M], query: PageQuery, rows: Callable[[list[M]], Iterable[BaseModel]]
    ) -> HttpResponse:
        """`rows` describes a whole page at once, so that its figures can come from one query."""
        page = paginate(listing, query)
        here = self.request.build_absolute_uri(self.request.path)
        return JsonResponse(
            {
                "next": page.next and here + page.next,
                "previous": page.previous and here + page.previous,
                "results": [row.model_dump(mode="json", by_alias=True) for row in rows(page.rows)],
            }
        )
