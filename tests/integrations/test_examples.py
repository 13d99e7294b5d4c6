import runpy
import sys
from importlib import import_module

import pytest

from agentgate import UsageError
from tests.integrations.shop import ROOT

EXAMPLES = ROOT / "examples" / "integrations"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("with_*.py")), ids=lambda path: path.stem)
def test_an_example_corrects_one_false_fact_and_blocks_another(path, monkeypatch, capfd):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delitem(sys.modules, "shop", raising=False)
    runpy.run_path(str(path), run_name="__main__")
    del sys.modules["shop"]
    learns, stubborn = capfd.readouterr().out.split("stubborn: ")
    assert learns.startswith("learns: emitted")
    assert learns.splitlines()[1].strip() in ("Parcels ship from Leeds.", "Refunds are accepted within 30 days.")
    assert stubborn.startswith("needs_human")
    assert not any(false in learns + stubborn for false in ("York", "60 days"))


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("pydantic_ai", "pydantic_ai.agent", "pydantic-ai"),
        ("openai_agents", "agents", "openai-agents"),
        ("langgraph", "langgraph.graph", "langgraph"),
        ("mcp.tools", "mcp", "mcp"),
        ("otel", "opentelemetry", "otel"),
    ],
)
def test_a_missing_extra_is_one_line_that_names_the_fix(module, package, extra, monkeypatch):
    monkeypatch.delitem(sys.modules, f"agentgate.integrations.{module}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UsageError, match=rf"^[^\n]*agentgate-verify\[{extra}\][^\n]*$") as error:
        import_module(f"agentgate.integrations.{module}")
    assert isinstance(error.value, ImportError)
