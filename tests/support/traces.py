"""Builds OTLP requests."""

import base64
import itertools
import json
import time

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ROUTE = "otlp/v1/traces"
PROTOBUF = "application/x-protobuf"
AN_HOUR_AGO = time.time_ns() - 3600 * 10**9

_numbers = itertools.count(1)
_KINDS = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}


def new_trace():
    return f"{AN_HOUR_AGO:x}{next(_numbers):016x}"


def attributes(values):
    """A name that begins with `/` is not one of pilot's."""

    def any_value(value):
        if isinstance(value, list):
            return {"arrayValue": {"values": [any_value(item) for item in value]}}
        return {_KINDS[type(value)]: str(value) if type(value) is int else value}

    return [
        {"key": name[1:] if name[0] == "/" else f"pilot.{name}", "value": any_value(value)}
        for name, value in values.items()
    ]


def span(name="billing", *, under=None, trace=None, at=(0, 100), since=AN_HOUR_AGO, failed=False, **values):
    """`at` has its start and end, in seconds."""
    return {
        "traceId": under["traceId"] if under else trace or new_trace(),
        "spanId": f"{next(_numbers):016x}",
        "parentSpanId": under["spanId"] if under else "",
        "name": name,
        "startTimeUnixNano": str(since + at[0] * 10**9),
        "endTimeUnixNano": str(since + at[1] * 10**9),
        "attributes": attributes(values),
        "status": {"code": 2} if failed else {},
    }


def export(spans, **resource):
    return {"resourceSpans": [{"resource": {"attributes": attributes(resource)}, "scopeSpans": [{"spans": spans}]}]}


def as_protobuf(request):
    """By OpenTelemetry's own classes."""
    request = json.loads(json.dumps(request))
    for one in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in ("traceId", "spanId", "parentSpanId"):
            one[key] = base64.b64encode(bytes.fromhex(one[key])).decode()
    return ParseDict(request, ExportTraceServiceRequest()).SerializeToString()


def send(api, *spans, token=None, **resource):
    """The partial success, or None."""
    request = export(list(spans), **{"project_id": "shop"} | resource)
    return api.ok("POST", ROUTE, request, role="reporter", token=token).get("partialSuccess")


def steps_of(observation):
    return [" ".join(filter(None, (s["step_id"], s["item"], s["status"]))) for s in observation["steps"]]
