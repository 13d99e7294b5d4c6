import json

import pytest

from agentgate import Documents, Folder, InputError, Verifier
from agentgate.codeindex import SymbolTable
from agentgate.formats import read_bytes
from agentgate.sources.library import Library

NOTEBOOK = json.dumps(
    {
        "cells": [
            {"cell_type": "markdown", "source": ["# Load\n", "Call `load`.<!-- gone -->"]},
            {"cell_type": "code", "source": "%matplotlib inline\nfiles = !ls\nLIMIT = (7\n  % 4)\nlen?\nSIZE = 3"},
            {"cell_type": "code", "source": "%%bash\nls -l a b"},
            {"cell_type": "code", "source": "def broken(:"},
            {"cell_type": "code", "source": "def load(path): ...", "outputs": [{"text": ["\x1b[1m42 rows\n"]}]},
        ]
    }
)
API = {
    "api/openapi.yaml": """openapi: 3.1.0
paths:
  /orders: {$ref: "#/components/pathItems/Orders"}
  /v2/orders: {$ref: "#/paths/~1orders"}
  /parcels: {$ref: "paths/parcels.yaml"}
components:
  pathItems:
    Orders:
      get: {operationId: listOrders, parameters: [{$ref: "#/components/parameters/Limit"}]}
  parameters:
    Limit: {name: limit, schema: {default: 20}}
""",
    "api/paths/parcels.yaml": 'post: {operationId: addParcel}\nparameters:\n- $ref: "../shared.json#/all/0"\n',
    "api/shared.json": '{"all": [\n\n{"name": "depot", "schema": {"default": "Leeds"}}]}',
}


def check(files, draft):
    return Verifier(sources=[Documents(files)]).check_sync(draft)


def test_a_notebook_among_the_sources_is_code(tmp_path):
    (tmp_path / "a.ipynb").write_text(NOTEBOOK)
    library = Library([Folder(tmp_path)])
    table = SymbolTable(library)
    (load,) = table.declared("load")
    assert table.evidence(load).quote == "def load(path): ..."
    assert library.place(table.evidence(load).locator) == "cell 5"
    assert table.declared("SIZE")[0].value == 3
    assert "# Output: 42 rows" in library.read("a.ipynb") and "gone" not in library.read("a.ipynb")
    assert library.notes() == ["Searched only as text: a.ipynb (cell 4 does not parse as Python)."]


def test_a_notebook_as_a_draft_is_markdown_and_no_evidence_for_itself():
    draft = read_bytes(NOTEBOOK.encode(), "a.ipynb")
    assert draft.text.startswith("# Load\n") and draft.text.endswith("\n\n```python\ndef load(path): ...\n```\n")
    assert draft.place_at(len(draft.text) - 1) == "cell 5"
    assert Library([Documents({"copy.ipynb": NOTEBOOK})], drafts=[draft.text]).read("copy.ipynb") == ""


@pytest.mark.parametrize("text", ["{", "[]", '{"worksheets": []}', '{"cells": [1]}'])
def test_a_damaged_notebook_is_refused_or_named(text):
    with pytest.raises(InputError, match="Save it again"):
        read_bytes(text.encode(), "a.ipynb")
    assert "a.ipynb" in check({"a.ipynb": text, "b.py": "x = 1"}, "Call `load_all`.").notes[0]


@pytest.mark.parametrize("name", ["a.json", "a.jsonc"])
def test_json_may_have_comments(name):
    text = '// a: "b\n{"url": "http://a/*b", /* "old": 1,\n*/ "face": "\\ud83d\\ude00",\n\t"max_retries": 3, // c\n}'
    file = SymbolTable(Library([Documents({name: text})])).file(name)
    assert [each.name for each in file.members] == ["url", "face", "max_retries"]
    assert (file.member("url").value, file.member("max_retries").line) == ("http://a/*b", 4)
    assert file.member("face").value == "😀"


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"max_retries": 3'), ("a.py", "max_retries = 3\ndef ("), ("a.toml", "max_retries = 3\n[")],
)
def test_a_file_that_does_not_parse_is_named(name, text):
    notes = check({name: text}, "`max_retries` defaults to 5.").notes
    assert notes == (f"Searched only as text: {name} (it does not parse).",)


def test_openapi_references_are_followed():
    table = SymbolTable(Library([Documents(API)]))
    file = table.file("api/openapi.yaml")
    routes = [(each.value, each.name) for each in file.members if each.kind == "route"]
    assert routes == [("GET", "/orders"), ("GET", "/v2/orders"), ("POST", "/parcels")]
    assert file.member("listOrders").member("limit").value == 20
    depot = file.member("addParcel").member("depot")
    assert (depot.value, table.evidence(depot).locator) == ("Leeds", "api/shared.json:3")
    assert [claim.verdict for claim in check(API, "Call `POST /parcels`.").claims] == ["PASS"]


@pytest.mark.parametrize("target", ["missing.yaml", "#/nowhere", "#/paths/~1parcels", "https://example.org/a.yaml"])
def test_a_reference_that_leads_nowhere_is_named_and_fails_no_route(target):
    api = API["api/openapi.yaml"].replace("paths/parcels.yaml", target)
    report = check({"openapi.yaml": api}, "Call `POST /parcels`.")
    assert report.status == "passed" and target in report.notes[0]


def test_a_change_in_the_file_that_is_referred_to_is_seen(tmp_path):
    (tmp_path / "api.yaml").write_text("openapi: 3.1.0\npaths:\n  /a: {$ref: a.yaml}\n")
    source = Folder(tmp_path)
    for method in ("get", "delete"):
        (tmp_path / "a.yaml").write_text(f"{method}: {{}}\n")
        assert SymbolTable(Library([source])).file("api.yaml").member("/a").value == method.upper()


@pytest.mark.parametrize(("name", "text"), [("a.json5", "{max_retries: 3,}"), ("a.ini", "max_retries = 3")])
def test_data_that_is_not_read_for_values_is_named(name, text):
    notes = check({name: text}, "`max_retries` defaults to 5.").notes
    assert notes == (f"Searched only as text: {name} (values are not read from its format).",)
