"""Against a large source, which missing names are slips and which are someone else's."""

import pytest

from tests.rules.test_code import failed, rule

LIBRARY = {
    "press/__init__.py": "",
    "press/filler.py": "# nothing to see\n" * 4000,
    "press/core.py": """
        ENV_PREFIX = "PRESS_"
        define("max_pages", default=3)

        class PageWriter:
            def render_page_body(self): ...
            def render_page_head(self): ...
            def flush_page_cache(self): ...
        """,
}


@pytest.mark.parametrize(
    "draft",
    [
        "Call `jobs.create()` and then `render_page_foot`.",
        "In your hook, call `render_page_foot`.",
        "The old way is slow; `render_page_foot` is quicker.",
        "# Creating pages\n\nIt ends with `render_page_foot`.",
        "| Task | Method |\n|-|-|\n| Add a footer | `render_page_foot` |",
        "| Old | New |\n|-|-|\n| `render_page_end` | `render_page_foot` |",
        "Press's `render_page_foot` comes last.",
    ],
)
def test_a_cue_about_something_else_does_not_excuse_a_slip(draft):
    assert failed(draft, LIBRARY) == ["render_page_foot"]


@pytest.mark.parametrize(
    "draft",
    [
        "The steps are fetch_user_list, render_page_foot and upload_all_assets.",
        "| Method | Our alias |\n|-|-|\n| `render_page_body` | `render_page_foot` |",
        "The `render_page_foot` method that some guides show no longer exists.",
        "`render_page_foot` isn't a method.",
        "It starts two PageWriters.",
        "After `render_page_body`, call `upload_everything`.",
        "1. Implement `render_page_foot`.",
        "It calls `render_page_body`, and then `upload_everything` runs.",
    ],
)
def test_a_name_that_is_not_the_sources_does_not_fail(draft):
    assert failed(draft, LIBRARY) == []


def test_a_variable_may_be_a_prefix_and_an_option():
    rulings = rule("Set PRESS_MAX_PAGES. Also PRESS_MAX_WORDS.", LIBRARY)
    assert [each.verdict == "PASS" for each in rulings.values()] == [True, False]
