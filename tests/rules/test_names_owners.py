"""A real name that a draft gives to the wrong class, function, options object, emitter or file."""

import textwrap

import pytest

from agentgate.rules import Case
from agentgate.rules.code import code_claims
from agentgate.sources.documents import Documents
from agentgate.sources.library import Library
from agentgate.text.blocks import outline

# Past 60,000 characters a source is taken for a library, and an absence alone fails nothing.
FILLER = {"post/filler.py": "".join(f"def filler_{n}(): pass\n" for n in range(3000))}
POST = FILLER | {
    "post/__init__.py": "",
    "post/courier.py": """
        class Courier:
            def __init__(self, max_load=3, home_depot=None, night_shift=False): ...
            def start_round(self, route_id, dry_run=False): ...
            def end_round(self, file_report=True): ...
            def take_break(self): ...
            def forward(self, label_text, **options): ...
        """,
    "post/depot.py": """
        class Depot:
            def __init__(self, shelf_count=9, opening_hour=8): ...
            def sort_parcels(self, by_weight=False, skip_fragile=False): ...
            def lock_doors(self): ...
            def count_stock(self):
                for loose_item in self.items: ...
                return "/depots/spare_room/list"

        class ColdDepot(Depot):
            min_degrees = 2

        def _tally(running_total): ...
        """,
    "post/errors.py": "class ParcelLost(Exception): ...\nclass ParcelLate(Exception): ...\n",
    "post/web.py": """
        from outside import RequestBase
        class Request(RequestBase):
            json_module = None
        """,
    "post/static/page.js": "function drawBadge() {}\n",
    "tools/requests.py": "def fetch_all(): ...\n",
    "README.md": "Each call takes an `extra_label`.\n",
    "post/labels.py": "extra_label_text = 1\n",
}
WIRE = FILLER | {
    "package.json": '{"name": "wire", "main": "index.js"}',
    "index.js": "module.exports = { Hub: require('./hub'), Line: require('./line') }\n",
    "hub.js": """
        const Emitter = require('events').EventEmitter
        class Hub extends Emitter {
          /**
           * @param {Number} [options.maxLines] How many
           */
          constructor(options) { this.options = options; this.emit('listening') }
          broadcast(text) {}
        }
        module.exports = Hub
        """,
    "line.js": """
        const EventEmitter = require('events')
        class Line extends EventEmitter {
          constructor(options) { this.wait = options.dialTimeout; this.emit('hangup') }
          whisper(text) {}
          relay(text, options) { return send(text, options) }
        }
        module.exports = Line
        """,
}
TYPED = {
    "package.json": '{"name": "jobs", "types": "index.d.ts"}',
    "index.d.ts": "export * from './types/index'\n",
    "types/index.d.ts": """
        export interface AddOptions { runAfter?: number }
        export interface QueueOptions { keyPrefix?: string }
        export declare function add(this: Queue, name: string, options: AddOptions): void
        export declare class Queue { constructor(options: QueueOptions) }
        """,
}


def rule(draft, files=POST):
    library = Library([Documents({path: textwrap.dedent(text) for path, text in files.items()})])
    return {draft[each.start : each.end]: each for each in code_claims(Case(outline(draft), library))}


def verdicts(draft, files=POST):
    return {quote: each.verdict for quote, each in rule(draft, files).items()}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("loose_item", "only_local"),
        ("running_total", "only_local"),
        ("drawBadge", "only_vendored"),
    ],
)
def test_a_name_that_no_caller_can_use_does_not_pass(name, reason):
    ruling = rule(f"Set `{name}` first.")[name]
    assert (ruling.verdict, ruling.reason) == ("OPEN", reason)


@pytest.mark.parametrize(
    "draft",
    [
        "```python\nfrom requests import Session\n```",
        "Use `requests.post`.",
        "Give an `extra_label`. " * 4,
    ],
)
def test_what_may_be_anothers_does_not_fail(draft):
    assert "FAIL" not in verdicts(draft).values()


def test_options_that_are_passed_on_may_be_anything():
    assert verdicts("`relay()` takes `dialTimeout`.", WIRE)["dialTimeout"] == "OPEN"


def test_declarations_are_followed_through_an_index_and_past_this():
    found = verdicts("```ts\nimport { add } from 'jobs'\nadd('a', { runAfter: 1, keyPrefix: 'b' })\n```", TYPED)
    assert (found["runAfter"], found["keyPrefix"]) == ("PASS", "FAIL")


def test_a_long_run_of_pronouns_ends():
    assert verdicts("`Courier` runs. " + "It takes `max_load`. " * 1500)["max_load"] in ("PASS", "OPEN")


def test_a_file_of_settings_is_no_wrong_place():
    files = POST | {"post.yaml": "steps: 1\n"}
    assert "FAIL" not in verdicts("`take_break()` is defined in `post.yaml`.", files).values()


def test_a_variable_named_after_a_class_may_hold_a_subclass():
    draft = "Call `depot.lock_doors()` and `depot.count_stock()`. Read `depot.min_degrees` and `depot.max_load`."
    found = verdicts(draft)
    assert (found["depot.min_degrees"], found["depot.max_load"]) == ("PASS", "FAIL")
    assert verdicts("Read `Depot.min_degrees`.")["Depot.min_degrees"] == "FAIL"


def test_a_go_type_has_the_methods_in_the_other_files_of_its_package():
    files = FILLER | {
        "van/van.go": "package van\ntype Van struct { MaxLoad int }\nfunc (v *Van) StartRound() {}\n",
        "van/doors.go": "package van\nfunc (v *Van) LockDoors() {}\n",
        "bike/bike.go": "package bike\ntype Bike struct {}\nfunc (b *Bike) RingBell() {}\n",
    }
    found = verdicts("Call `Van.LockDoors()`, then `Van.RingBell()`.", files)
    assert (found["Van.LockDoors"], found["Van.RingBell"]) == ("PASS", "FAIL")


def test_a_string_in_the_drafts_code_does_not_hide_the_package_of_that_name():
    draft = "Use `post.depot.Depot`.\n\n```python\nlogging.getLogger('post')\n```"
    assert verdicts(draft, POST | {"setup.cfg": "depot = post.depot:Depot\n"})["post.depot.Depot"] == "PASS"
