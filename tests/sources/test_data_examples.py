import runpy
from pathlib import Path

import pytest

from agentgate.testing import FunctionModel

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["with_langchain.py", "with_qdrant.py"])
def test_a_retriever_passes_the_true_draft_and_blocks_the_false(name, capsys, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.syspath_prepend(EXAMPLES / "retrievers")
    runpy.run_path(str(EXAMPLES / "retrievers" / name), run_name="__main__")
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["passed", "blocked"]


def test_the_workbook_answers_and_withholds_a_wrong_sum(capsys):
    example = runpy.run_path(str(EXAMPLES / "workbook" / "ask.py"))
    example["main"]()
    assert capsys.readouterr().out.startswith(f"Sales in the North came to 4200.\n  shop.xlsx: {example['QUERY']}")
    wrong = FunctionModel(lambda request: "Sales in the North came to 8400.")
    answer = example["build_gate"](wrong, FunctionModel(example["scripted_verifier"])).answer_sync("?", fallback="No.")
    assert (answer.text, answer.result.status) == ("No.", "needs_human")
