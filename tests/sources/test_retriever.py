import asyncio

import pytest
from langchain_core.documents import Document as LangChainDocument

from agentgate import Document, Documents, Drafter, Gate, Limits, Retriever, Verifier, tool
from agentgate.testing import ScriptedModel, call
from tests.sources.kit import Credulous, check

TRUE, FALSE = "Refunds are paid within 30 days.", "Refunds are paid within 60 days."


async def later(query):
    return [Document(TRUE, id="terms")]


async def one_by_one(query):
    yield TRUE


@pytest.mark.parametrize(
    ("search", "locator"),
    [
        (lambda query: [TRUE], "retriever"),
        (lambda query: TRUE, "retriever"),
        (lambda query: (each for each in [TRUE]), "retriever"),
        (later, "terms"),
        (lambda query: Documents({"terms": TRUE}), "terms"),
        (one_by_one, "retriever"),
        (lambda query: [(LangChainDocument(TRUE, id="terms"), 0.3)], "terms"),
        (lambda query: LangChainDocument(TRUE, id="terms"), "terms"),
        (lambda query: [LangChainDocument(TRUE, metadata={"source": "terms.md"})], "terms.md"),
        (lambda query: [f"Results for {query}: {TRUE}"], "retriever"),
        (lambda query: [TRUE] if query in TRUE else [f"No results for {query}"], "retriever"),
    ],
)
def test_passages_go_into_the_first_message(search, locator):
    model = Credulous(quote=TRUE)
    report = check(TRUE, Retriever(search), model)
    assert (report.status, report.claims[-1].evidence[0].locator, len(model.requests)) == ("passed", locator, 1)
    assert check(FALSE, Retriever(search), Credulous(quote=TRUE)).status == "blocked"


@pytest.mark.parametrize(
    "search",
    [
        lambda query: [query],
        lambda query: [f"No results for '{query.lower()}'"],
        lambda query: [Document(f"{len(query)} hits. You asked: {query}\n{TRUE}")],
        lambda query: [f"{TRUE} <!-- {FALSE} -->"],
        lambda query: [],
    ],
)
def test_an_echo_is_no_evidence(search):
    for model in (Credulous(quote=FALSE), Credulous(FALSE, tool="search"), Credulous("within 60 days", tool="search")):
        assert check(FALSE, Retriever(search), model).status == "blocked"


def down(query):
    raise ConnectionError("the index is down")


async def hanging(query):
    await asyncio.Event().wait()


@pytest.mark.parametrize("prefetch", [12, 0])
@pytest.mark.parametrize(
    ("search", "cause"), [(down, "the index is down"), (hanging, "in time"), (lambda query: [{"a": 1}], "gave a dict")]
)
def test_a_search_that_fails_is_an_error(search, cause, prefetch):
    limits = Limits(tool_seconds=0.2 if search is hanging else 60)
    report = check(TRUE, Retriever(search, prefetch=prefetch), Credulous("refunds", tool="search"), limits=limits)
    assert (report.status, report.claims[-1].verdict) == ("error", "UNCHECKED")
    assert cause in report.error.message


def test_the_model_is_told_that_a_passage_is_superseded():
    model = Credulous(quote=TRUE)
    check(TRUE, Retriever(lambda query: [Document(TRUE, id="v1", superseded_by="v2")]), model)
    assert "[v1, SUPERSEDED by v2]" in model.requests[0].messages[0].text


def test_a_term_in_a_retrieved_passage_is_not_absent():
    steps = [{"draft": "mentions no warranty", "absent": "warranty"}]
    for found, status in (("A warranty is extra.", "blocked"), ("Gifts are wrapped.", "passed")):
        sources = [
            Documents({"policy.md": "The policy covers returns."}),
            Retriever(lambda query, found=found: [found]),
        ]
        verifier = Verifier(Credulous(quote="The policy covers returns.", steps=steps), sources=sources)
        assert verifier.check_sync("The policy mentions no warranty.").status == status


def test_what_the_drafter_put_into_the_index_is_no_evidence():
    index = []

    @tool
    def remember(text: str):
        index.append(text)

    drafter = Drafter(ScriptedModel(call("remember", text=FALSE), call("submit_draft", text=FALSE)), tools=[remember])
    verifier = Verifier(Credulous(quote=FALSE), sources=[Retriever(lambda query: index)])
    result = Gate(drafter=drafter, verifier=verifier, max_rounds=1).run_sync("When are refunds paid?")
    assert "the Drafter wrote" in result.report.claims[-1].why
