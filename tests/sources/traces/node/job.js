// node job.js ENDPOINT TOKEN PROJECT: the shadow of job.py. It exports gzipped JSON, one span a request.
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";

const [url, token, project] = process.argv.slice(2);
const exporter = new OTLPTraceExporter({ url, headers: { Authorization: `Bearer ${token}` }, compression: "gzip" });
const provider = new BasicTracerProvider({
  resource: resourceFromAttributes({ "pilot.project_id": project, "pilot.side": "shadow", "service.version": "2.0" }),
  spanProcessors: [new SimpleSpanProcessor(exporter)],
});
const tracer = provider.getTracer("job");

const run = tracer.startSpan("billing", { attributes: { "pilot.run_id": 1042, "user.email": "zq5marker@example.test" } });
const inRun = trace.setSpan(ROOT_CONTEXT, run);
for (const [item, fails] of [["eu", false], ["us", true], ["us", false]]) {
  const step = tracer.startSpan("zq5marker load", { attributes: { "pilot.step_id": "load", "pilot.item": item } }, inRun);
  tracer.startSpan("SELECT zq5marker", {}, trace.setSpan(inRun, step)).end();
  if (fails) {
    step.recordException(new Error("zq5marker"));
    step.setStatus({ code: SpanStatusCode.ERROR, message: "zq5marker" });
  }
  step.end();
  await new Promise((resolve) => setTimeout(resolve, 2)); // this SDK reads the time of day in whole milliseconds
}
run.setAttributes({ "pilot.fields.rows": -7, "pilot.fields.share": 0.1, "pilot.fields.paid": true, "pilot.tags.region": "eu" });
run.end();
await provider.shutdown();
