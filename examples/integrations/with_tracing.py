"""Two runs as OpenTelemetry spans. Needs the extra `otel` and opentelemetry-sdk, and no key."""

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentgate import Drafter, Gate
from agentgate.integrations.otel import Tracing
from agentgate.testing import scripted_drafter
from shop import QUESTION, SCRIPTS, show, verifier

provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))


def print_tree(parent=None, depth=1) -> None:
    for span in exporter.get_finished_spans():
        if (span.parent and span.parent.span_id) == parent:
            print("  " * depth + span.name)
            print_tree(span.context.span_id, depth + 1)


for name, answers in SCRIPTS.items():
    gate = Gate(drafter=Drafter(scripted_drafter(*answers)), verifier=verifier, on_progress=Tracing(provider))
    show(name, gate.run_sync(QUESTION))
    print_tree()
    exporter.clear()
