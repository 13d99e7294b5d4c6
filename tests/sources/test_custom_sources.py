"""Sources written as an outside author would, with public names only."""

from dataclasses import dataclass

import pytest

from agentgate import Document, Documents, Source, ToolError, Verifier, Web, tool
from agentgate.sources import Excerpts, Listing, excerpts
from agentgate.testing import FunctionModel, call, claims_in, results_in

TRIAL = "The trial lasts 14 days."


class Wiki(Source):
    name = "wiki"

    def __init__(self, **pages):
        self.pages = {f"{title}.md": text for title, text in pages.items()}

    def listing(self):
        return Listing.of(self.pages)

    def read(self, path):
        if self.pages[path] == "locked":
            raise ToolError("it is locked")
        return self.pages[path]


@dataclass
class Index(Source):
    name: str
    text: str
    tool_name: str = "search"

    def tools(self):
        return [tool(self.search, effect="read", name=self.tool_name)]

    def search(self, query: str) -> Excerpts:
        """Search the index."""
        return excerpts([(self.name, 1, self.text)])


def converse(sources, *calls, tools=()):
    """The tools that the model is offered, what its calls return, and the report after it quotes TRIAL."""
    requests = []

    def respond(request):
        requests.append(request)
        if calls and not results_in(request):
            return calls
        verdicts = [{"claim_id": each.id, "verdict": "PASS", "quotes": [TRIAL]} for each in claims_in(request)]
        return call("submit_verdicts", verdicts=verdicts)

    report = Verifier(FunctionModel(respond), sources=sources, tools=tools).check_sync("A trial lasts for 14 days.")
    assert requests, report.error
    offered = {each.name: each.description for each in requests[0].tools if each.name != "submit_verdicts"}
    return offered, results_in(requests[-1])[: len(calls)], report


def test_a_name_a_listing_and_a_read_serve_the_rules():
    wiki = Wiki(trial=f"# Terms\n\n{TRIAL}")
    verifier = Verifier(sources=[wiki, Documents({"a.md": "Hello."})])
    (claim,) = verifier.check_sync(TRIAL).claims
    assert (claim.verdict, claim.evidence[0].locator) == ("PASS", "wiki/trial.md:3")
    wiki.pages["trial.md"] = "The trial lasts 30 days."
    assert verifier.check_sync(TRIAL).claims[0].verdict != "PASS"


def test_a_model_reads_its_files_without_what_is_hidden():
    _, results, report = converse([Wiki(trial=f"{TRIAL}<!-- or 30 -->")], call("grep", pattern="trial"))
    assert (results, report.claims[0].verdict) == ([f"trial.md:1: {TRIAL}"], "PASS")


def test_a_file_that_it_cannot_read_is_named():
    report = Verifier(sources=[Wiki(trial=TRIAL, price="locked")]).check_sync("The price is 40 dollars.")
    assert "Not searched: price.md (it is locked)." in report.notes


def test_tools_alone_make_a_source():
    class Policies(Source):
        def tools(self):
            return Index("index", TRIAL).tools()

    offered, _, report = converse([Policies()], call("search", query="trial"))
    assert offered == {"search": "Search the index."}
    assert (Policies().name, report.claims[0].verdict) == ("policies", "PASS")


def test_its_files_can_be_cited_documents_and_it_can_fetch_others():
    class Archive(Wiki):
        def document(self, path):
            return Document(self.pages[path], id="POL-1", superseded_by="POL-2")

        async def fetch_document(self, name):
            return "Fetched."

        def tools(self):
            return Documents({}).tools()

    calls = (call("check_citation", document=name) for name in ("POL-1", "POL-2"))
    _, (listed, fetched), _ = converse([Archive(trial=TRIAL)], *calls)
    assert "SUPERSEDED by POL-2" in listed
    assert "Fetched." in fetched


def test_tools_of_one_name_are_told_apart_by_their_sources():
    sources = [Index("faq", TRIAL), Index("old docs", "Old."), Index("faq", "Second.")]
    names = ("faq_search", "old_docs_search", "faq_search-2")
    offered, results, _ = converse(sources, *(call(name, query="trial") for name in names))
    assert set(offered) == set(names)
    assert offered["old_docs_search"] == "Search the index.\n\nSource: old docs."
    assert results == [f"faq:1: {TRIAL}", "old docs:1: Old.", "faq:1: Second."]


def test_shared_tools_stay_one():
    long = {"a.md": "Filler. " * 4000}
    sources = [Documents(long, name="a"), Documents(long, name="b"), Web(["a.example.org"]), Web(["b.example.org"])]
    assert {"search", "check_citation", "fetch_url"} <= set(converse(sources)[0])
    offered, _, _ = converse([*sources, Index("faq", TRIAL)])
    assert {name for name in offered if "search" in name} == {"a_search", "faq_search"}
    assert offered["a_search"].endswith("Source: a, b.")


@pytest.mark.parametrize("name", ["grep", "find_definition"])
def test_a_tool_over_all_files_keeps_its_name(name):
    offered, _, _ = converse([Wiki(long="Filler. " * 4000), Index("faq", TRIAL, name)])
    assert {name, f"faq_{name}"} <= set(offered)


def test_a_long_name_still_fits_the_vendors_limit():
    offered, _, _ = converse([Index("a" * 100, TRIAL), Index("a" * 101, TRIAL)])
    assert [len(name) <= 64 and "_search" in name for name in offered] == [True, True]


def test_a_users_tool_takes_the_place_of_a_built_in_one():
    own = tool(lambda query: "Mine.", effect="read", name="search")
    offered, results, _ = converse([Documents({"a.md": TRIAL})], call("search", query="a"), tools=[own])
    assert ("search" in offered, results) == (True, ["Mine."])


def test_a_verifier_never_gets_a_sources_writing_tool():
    class Writer(Source):
        def tools(self):
            return [tool(lambda text: "Saved.", name="save")]

    report = Verifier(FunctionModel(lambda request: "Unused."), sources=[Writer()]).check_sync(TRIAL)
    assert "cannot have the tool save" in report.error.message


def test_its_secret_files_are_withheld_and_named():
    wiki = Wiki(home="Hello.")
    wiki.pages["deploy/.env"] = "CONTACT=ops@acme-shop.io"
    report = Verifier(sources=[wiki]).check_sync("Write to ops@acme-shop.io.")
    assert [claim.verdict for claim in report.claims] == ["UNVERIFIABLE"]
    assert "deploy/.env" in report.notes[0]
