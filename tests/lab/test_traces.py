"""Spans, as a receiver built on OpenTelemetry's own protobuf definitions reads them."""

import json
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from rig.cloud import Cloud, Handler
from rig.controller import POOL_URL, loop_until_suppressed, reconcile
from rig.noopgate import Noopgate
from rig.programs import eventually
from rig.receiver import receiving
from rig.trouble import TROUBLE, cause_hold, start_cluster

StartCloud = Callable[[Handler], Cloud]

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def spans_of(exports: list[ExportTraceServiceRequest]) -> list[Any]:
    resources = [resource for export in exports for resource in export.resource_spans]
    return [span for resource in resources for of in resource.scope_spans for span in of.spans]


def attributes(holder: Any) -> dict[str, str]:
    return {pair.key: pair.value.string_value for pair in holder.attributes}


def test_a_suppressed_call_joins_its_trace_and_links_to_the_calls_that_proved_it(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    cloud, traceparent = start_cluster(start_cloud), f"00-{TRACE}-{PARENT}-01"
    with receiving() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_HEADERS": "k=v"}
        server = noopgate.serve(cloud, TROUBLE, env=env)
        client = server.session()
        client.headers["traceparent"] = traceparent
        loop_until_suppressed(client)
        calls = server.calls()
        server.stop()

    assert {call.headers["traceparent"] for call in cloud.calls} == {traceparent}
    assert {(post.path, post.headers["k"]) for post in collector.accepted} == {("/v1/traces", "v")}
    assert not any(b"lab-token" in post.body for post in collector.accepted)
    exports = [ExportTraceServiceRequest.FromString(post.body) for post in collector.accepted]
    assert attributes(exports[0].resource_spans[0].resource)["service.name"] == "noopgate"
    spans = {span.span_id: span for span in spans_of(exports)}
    assert len(spans) == calls
    assert {(it.trace_id.hex(), it.parent_span_id.hex()) for it in spans.values()} == {
        (TRACE, PARENT)
    }

    [suppressed] = [it for it in spans.values() if "suppressed" in attributes(it).values()]
    said = attributes(suppressed)
    assert said["noopgate.reason"] and said["noopgate.incident"]
    proofs = [attributes(spans[link.span_id]) for link in suppressed.links]
    writes = [proof for proof in proofs if proof["noopgate.kind"] == "update"]
    assert {(it["noopgate.verdict"], it["noopgate.fingerprint"]) for it in writes} == {
        ("forwarded", said["noopgate.fingerprint"])
    }


def test_with_sampling_off_only_suppressed_and_held_calls_arrive_here_over_grpc(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    exports: list[ExportTraceServiceRequest] = []

    class Collector(service.TraceServiceServicer):
        def Export(self, request: Any, context: Any) -> ExportTraceServiceResponse:
            exports.append(request)
            return ExportTraceServiceResponse()

    collector = grpc.server(ThreadPoolExecutor(1))
    service.add_TraceServiceServicer_to_server(Collector(), collector)
    port = collector.add_insecure_port("127.0.0.1:0")
    collector.start()
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_TRACES_SAMPLER": "always_off",
        "OTEL_SERVICE_NAME": "gate-eu",
    }
    server = noopgate.serve(start_cluster(start_cloud), TROUBLE, env=env)
    loop_until_suppressed(server.session())
    cause_hold(server.session())
    server.stop()
    collector.stop(None)

    verdicts = [attributes(span)["noopgate.verdict"] for span in spans_of(exports)]
    assert verdicts == ["suppressed", "held"]
    assert attributes(exports[0].resource_spans[0].resource)["service.name"] == "gate-eu"


def test_calls_pass_while_an_export_hangs_and_the_loss_is_reported_once(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    with socket.create_server(("127.0.0.1", 0)) as collector:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600000",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
            "OTEL_BSP_MAX_QUEUE_SIZE": "4",
        }
        server = noopgate.serve(start_cluster(start_cloud), TROUBLE, env=env)
        client = server.session()
        reconcile(client)
        hanging, _ = collector.accept()
        assert all(client.get(POOL_URL, timeout=30).ok for _ in range(50))
    hanging.close()

    eventually(lambda: server.metric("noopgate_lost_spans_total") > 2, "spans to be given up")
    assert server.log().count("the collector takes no spans") == 1
    assert server.stop() == 0


def test_an_unusable_variable_turns_traces_off_and_not_the_proxy(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    env = {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "thrift"}
    server = noopgate.serve(start_cluster(start_cloud), env=env)
    assert reconcile(server.session()) == "forwarded"
    warnings = [json.loads(line) for line in server.log().splitlines() if "traces are off" in line]
    assert "thrift" in warnings[0]["error"]
