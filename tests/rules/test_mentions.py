import random

import pytest

from agentgate.rules.mentions.draft import find_mentions
from agentgate.text.blocks import outline


def found(text):
    return [(each.kind, each.text) for each in find_mentions(outline(text), with_words=False).found]


@pytest.mark.parametrize(
    "text",
    [
        "Call `send_mail` at `POST /v1/mail` with `--dry-run`, from `app/mail.py`.",
        "Call send_mail at POST /v1/mail with --dry-run, from app/mail.py.",
        "Call **send_mail** at POST <code>/v1/mail</code> with --dry-run (from app/mail.py).",
        "| a | b | c | d |\n|-|-|-|-|\n| send_mail | /v1/mail | --dry-run | app/mail.py |",
        "调用send_mail，地址是/v1/mail，加上--dry-run，见app/mail.py。",
    ],
)
def test_formatting_does_not_change_what_is_found(text):
    assert found(text) == [("name", "send_mail"), ("route", "/v1/mail"), ("flag", "--dry-run"), ("path", "app/mail.py")]


@pytest.mark.parametrize("fence", ["```python\n{}\n```", "```\n{}\n```", "    {}"])
def test_code_is_read_with_or_without_a_language(fence):
    assert found(fence.format("client.send(to=a, mode='fast')  # or_not")) == [
        ("name", "client.send"),
        ("argument", "to"),
        ("argument", "mode"),
        ("literal", "fast"),
    ]


def test_a_command_line_gives_each_flag_its_command():
    flag = find_mentions(outline("```\n$ tool queue pause --force\n```")).found[-1]
    assert (flag.text, flag.parent.text, flag.parent.parent.text) == ("--force", "pause", "queue")


def test_a_list_and_a_column_are_peers():
    for text in ("Use `a_1`, `b_1` or `c_1`.", "| x |\n|-|\n| a_1 |\n| b_1 |\n| c_1 |", "- a_1\n- b_1\n- c_1"):
        first = find_mentions(outline(text), with_words=False).found[0]
        assert [each.text for each in first.peers] == ["a_1", "b_1", "c_1"]


def test_every_mention_is_the_drafts_own_text():
    pieces = [*"`\"'()[]{}=:,.|/\n -", "```", "a_b", "Foo", "GET ", "--x", "import ", "from ", "require", "字", "new "]
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=40))
        assert all(text[each.start : each.end] == each.text != "" for each in find_mentions(outline(text)).found)


def test_a_call_on_the_line_after_an_arrow_is_no_key():
    text = "```js\nmake({\n  load: (id) =>\n    fetchOne(id),\n  done(id) {},\n})\n```"
    assert [name for kind, name in found(text) if kind == "key"] == ["load", "done"]
