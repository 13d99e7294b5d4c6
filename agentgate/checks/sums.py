"""Layer 2: the sums that a draft writes out hold."""

import ast
import operator
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Unpack

from agentgate.checks.contract import DETERMINISTIC, BuiltIn, Check, Options, made
from agentgate.checks.subject import Subject
from agentgate.core.records import Problem
from agentgate.text.quantities import unit_named

_REACH = 200
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,9})?"
_TERM = rf"[$€£¥]?({_DIGITS})( ?%)?(?: ?(?!x\b|of\b)([A-Za-z]{{1,12}})\b)?"
_OPERATOR = r"(?:[-+*/×÷−]| x |(?<=%) of )"
_OPERAND = rf"\({{0,4}}{_TERM}\){{0,4}}"
_LEFT = rf"(?<![\w.,$€£¥(]){_OPERAND}(?: ?{_OPERATOR} ?{_OPERAND}){{1,20}} ?$"
_RIGHT = rf" ?\*{{0,2}}(?P<minus>[-−])?{_TERM}(?![.,]?\d| ?{_OPERATOR} ?[\d($€£¥])"
_SCALES = frozenset({"k", "m", "bn", "thousand", "million", "billion"})
_SIGNS = str.maketrans("×x÷−", "**/-")
_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def arithmetic(**options: Unpack[Options]) -> Check:
    """Each written sum, such as `3 × $20 = $60` or `15% of 200 is 30`, holds to the digits of its result."""
    return made(BuiltIn, _wrong_sums, "arithmetic", DETERMINISTIC, options)


def _wrong_sums(draft: Subject) -> Iterator[Problem]:
    text, done = draft.prose, 0
    for equals in re.finditer(r"(?<![=<>!])=(?!=)|\b(?:equals|is)\b", text):
        right = re.compile(_RIGHT).match(text, equals.end())
        left = right and re.compile(_LEFT).search(text, max(done, equals.start() - _REACH), equals.start())
        done = equals.end()
        if not (left and right) or (equals[0] == "is" and "% of " not in left[0]):
            continue
        if re.search(rf"[\w)] ?{_OPERATOR} ?$|\^$|[-−]$", text[max(0, left.start() - 5) : left.start()]):
            continue  # the tail of something longer, such as `n + 3 + 4`
        if (expected := _expected(left[0], right)) is not None:
            message = f"{left[0].strip()} comes to {expected}."
            yield draft.problem(message, draft.text[left.start() : max(right.end(2), right.end(3))], at=left.start())


def _expected(left: str, right: re.Match[str]) -> str | None:
    """What the result should be; None if it is right, or if units make that a matter of reading."""
    terms = re.findall(_TERM, left)
    digits, percent, word = right.groups()[1:]
    words = [each.lower() for _, _, each in terms] + [(word or "").lower()]
    is_mixed = len({bool(each) for _, each, _ in terms}) > 1 and not re.search(r"[*×/÷]| x | of ", left)
    scales = {each if each in _SCALES else "" for each in words}
    if len({unit for each in words if each and (unit := unit_named(each))}) > 1 or len(scales) > 1 or is_mixed:
        return None
    values = [Fraction(number.replace(",", "")) / (100 if sign else 1) for number, sign, _ in terms]
    numbered = iter(range(len(values)))
    formula = re.sub(_TERM, lambda _: str(next(numbered)), left).replace(" of ", "*").translate(_SIGNS)
    try:
        value = _value(ast.parse(formula.strip(), mode="eval").body, values)
    except SyntaxError:
        return None
    except ZeroDivisionError:
        return "no number: it divides by zero"
    stated = Fraction(digits.replace(",", "")) * (-1 if right["minus"] else 1)
    places = len(digits.partition(".")[2])
    readings = (value * 100, value) if percent else (value,)  # `1 / 4 × 100 = 25%` has its hundred already
    if any(abs(each - stated) * 2 <= Fraction(1, 10**places) for each in readings):
        return None
    return f"{float(readings[0]):,.{places + 2}f}".rstrip("0").rstrip(".") + ("%" if percent else "")


def _value(node: ast.expr, values: list[Fraction]) -> Fraction:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return values[node.value]
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return Fraction(_OPERATIONS[type(node.op)](_value(node.left, values), _value(node.right, values)))
    raise SyntaxError
