"""python job.py ENDPOINT TOKEN PROJECT SIDE: a job that exports gzipped protobuf, two spans a request."""

import sys
from contextlib import suppress

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

endpoint, token, project, side = sys.argv[1:]
exporter = OTLPSpanExporter(endpoint, headers={"Authorization": f"Bearer {token}"}, compression=Compression.Gzip)
provider = TracerProvider(
    resource=Resource.create({"pilot.project_id": project, "pilot.side": side, "host": "zq5marker"})
)
provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=2))
tracer = provider.get_tracer("job")

with tracer.start_as_current_span("billing", attributes={"pilot.run_id": 1042, "prompt": "zq5marker"}) as run:
    for item, fails in [("eu", False), ("us", True), ("us", False)]:
        attributes = {"pilot.step_id": "load", "pilot.item": item}
        with suppress(OSError), tracer.start_as_current_span("zq5marker load", attributes=attributes):
            tracer.start_span("SELECT zq5marker").end()
            if fails:
                raise OSError("zq5marker")
    run.set_attributes({"pilot.fields.rows": -7, "pilot.fields.share": 0.1, "pilot.fields.paid": True})
provider.shutdown()
