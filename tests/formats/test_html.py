import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentgate import InputError
from agentgate.formats import read_bytes


def markdown(markup):
    return read_bytes(markup.encode(), "a.html").text.strip()


@pytest.mark.parametrize(
    "unseen",
    [
        "<!-- gone -->",
        "<p hidden>gone</p>",
        '<div style="COLOR: red; DISPLAY : none !important"><p>gone</p></div>',
        '<span style="visibility:hidden"><b>gone</b></span>',
        '<span style="opacity:0.0">gone</span>',
        '<span style="font-size:0px">gone</span>',
        '<div style="max-height:0;overflow:hidden">gone</div>',
        '<div style="position:absolute;left:-9999px">gone</div>',
        '<img hidden alt="gone">',
        '<span style="color:#FFF">gone</span>',
        '<div style="background-color:navy"><b style="color:rgb(0,0,128)">gone</b></div>',
        "<dialog>gone</dialog>",
        "<p popover>gone</p>",
        "<style>@layer base { .old { display: none } }</style><p class=old>gone</p>",
        "<video>gone</video>",
        "<ruby><rp>(<rt>gone<rp>)</ruby>",
        '<font color="white">gone</font>',
        '<input type="hidden" value="gone">',
        *(
            f'<span style="{style}">gone</span>'
            for style in ("font-size:1px", "font:0/0 a", "transform:scale(0)", "clip:rect(0,0,0,0)", "color:#fefefe")
        ),
        '<style>@media screen { .old > b, #x { display: none } }</style><p class="a old"><b>gone</b></p>',
    ],
)
def test_what_is_hidden_is_left_out(unseen):
    assert markdown(f"<p>Kept.</p>{unseen}") == "Kept."


@pytest.mark.parametrize(
    "seen",
    [
        '<style>.tab.on { display: block } .tab { display: none }</style><p class="tab on">Kept.</p>',
        '<style>p { display: none }</style><p style="display:block">Kept.</p>',
        "<style>@media print { p { display: none } } p::after, body { display: none } p:x( {}</style><body><p>Kept.",
        '<style media="print">p { display: none }</style><p>Kept.</p>',
        '<div style="font-size:0"><p style="font-size:1rem">Kept.</p></div>',
        '<body bgcolor="black"><p style="color:white">Kept.</p>',
        '<link rel="stylesheet" href="a.css"><p style="color:white">Kept.</p>',
        '<p style="color:transparent;background:linear-gradient(red,blue);background-clip:text">Kept.</p>',
        '<p aria-hidden="true" style="opacity:0.5;overflow:hidden">Kept.</p>',
    ],
)
def test_what_is_shown_after_all_is_kept(seen):
    assert markdown(seen) == "Kept."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("a <del>60 </del><s><strike>days</strike></s> b", "a ~~60~~ ~~days~~ b"),
        ('<s>6</s><span style="text-decoration-line: line-through">0</span>', "~~60~~"),
        ("<del><p>one</p><ul><li>two</li></ul></del>", "~~one~~\n\n- ~~two~~"),
        ('<del><p>a</p>b <a href="c">d</a></del>', "~~a~~\n\n~~b~~ ~~[d](c)~~"),
        ("<s>~5</s>", r"~~\~5~~"),
        ("<pre>limit = <del>6</del>3</pre>", "```\nlimit = 3\n```"),
        ("$49<sup>1</sup>, 10<sup>-6</sup> m<sup>2</sup>", "$49¹, 10⁻⁶ m²"),
        ("1<sup>st</sup> 2<sup>n</sup> Acme<sup>®</sup> CO<sub>2</sub>", "1st 2<sup>n</sup> Acme® CO<sub>2</sub>"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10⁶"),
        ("<math><msqrt><mn>2</mn></msqrt><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "√(2)1 1/2"),
        ("1<sup>1</sup>/<sub>2</sub> cups", "1 1/2 cups"),
        ("<ol start=5><li>a<li value=9>b<ol type=a><li>c<li>d</ol></ol>", "5. a\n9. b\n   - a. c\n   - b. d"),
        ("<ol><li># a</ol>", "1. \\# a"),
        ("<ol type=I reversed start=9><li>a<li>b</ol>", "- IX. a\n- VIII. b"),
        ("<ol><li hidden>a<li><p>b<p>c</ol>", "1. b\n\n   c"),
        ("<legend>30</legend><center>5</center>", "30\n\n5"),
        ('1<span style="display:block">2</span><button>3</button> <label>4</label>.', "1 2 3 4."),
        ('<p>Fee <input value="30"> in <select><option>EUR<option selected>USD</select>', "Fee 30 in USD"),
        ("<input type=radio checked>Yes <input type=radio> No", "☒ Yes ☐ No"),
        ("<header>30</header><main>5</main>", "30\n\n5"),
        ("&lt;script&gt;go()&lt;/script&gt;", "&lt;script&gt;go()&lt;/script&gt;"),
        ("max_age < 5 & 2 * 3 [1] #4 https://a.example/_b_", "max_age < 5 & 2 * 3 [1] #4 https://a.example/_b_"),
        ("<pre>```\n&lt;b&gt;</pre>", "````\n```\n<b>\n````"),
    ],
)
def test_markup_keeps_its_meaning(markup, expected):
    assert markdown(markup) == expected


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*"*_`#<>&\\[]()!~=:|+ a", "<b>", "&lt;", "<!--", "---", "](x)"]), max_size=8))
def test_text_stays_text(pieces):
    text = " ".join("".join(pieces).split())
    rendered = MarkdownIt("commonmark").enable("strikethrough").render(markdown(f"<p>{html.escape(text)}</p>"))
    inside = rendered.strip().removeprefix("<p>").removesuffix("</p>")
    assert "<" not in inside and html.unescape(inside) == text


def test_merged_cells_stand_in_each_row_and_column():
    table = """<table><tr><td colspan=4>Fees<tr><th rowspan=2>Region<th rowspan=2>Plan<th colspan=2>Fee
    <tr><th>setup<th>monthly<tr><td rowspan=2>North<td>a|b<td colspan=2>$10<tr><td>Premium<td>$30<td>$40</table>"""
    assert markdown(table).split("\n") == [
        "Fees",
        "",
        "| Region | Plan | Fee setup | Fee monthly |",
        "| --- | --- | --- | --- |",
        r"| North | a\|b | $10 | $10 |",
        "| North | Premium | $30 | $40 |",
    ]


def test_merged_cells_cannot_fill_the_memory():
    with pytest.raises(InputError, match="expands"):
        markdown("<table><tr><td colspan=1000 rowspan=0>a" + "<tr>" * 5000)


@pytest.mark.parametrize("picture", ['<img src="a.png">', "<svg><text>60</text></svg>", '<iframe src="a"></iframe>'])
def test_a_drafts_pictures_are_named(picture):
    assert "pictures" in read_bytes(f"<p>See {picture}".encode(), "a.html").notes[0]
