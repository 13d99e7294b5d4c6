"""Word's equations, written on one line."""

from xml.etree.ElementTree import Element

from agentgate.formats.markdown import superscript

_LAYOUTS = {
    "f": "{num}/{den}",
    "sSup": "{e}{sup}",
    "sSub": "{e}{sub}",
    "sSubSup": "{e}{sub}{sup}",
    "sPre": "{sub}{sup}{e}",
    "rad": "{deg}√{e}",
    "func": "{fName} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "nary": "{sign}{sub}{sup} {e}",
}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; ", "oMathPara": "; "}


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str | None:
    """In any namespace, as the strict and the transitional format have different ones."""
    given = element.items() if element is not None else ()
    return next((value for key, value in given if key.rpartition("}")[2] == name), None)


def linear(element: Element) -> str:
    name = local_name(element)
    if name == "t":
        return element.text or ""
    if name in ("del", "moveFrom"):
        return ""
    parts = [(local_name(child), linear(child)) for child in element if not local_name(child).endswith("Pr")]
    if name in _LAYOUTS:
        given = dict.fromkeys(("num", "den", "e", "sub", "sup", "deg", "fName", "lim"), "")
        given |= {part: _operand(part, text) for part, text in parts}
        return _LAYOUTS[name].format(**given | {"sign": _sign(element, "chr", "∫")})
    if name == "d":
        inside = _sign(element, "sepChr", "|").join(text for _, text in parts)
        return _sign(element, "begChr", "(") + inside + _sign(element, "endChr", ")")
    # 1 and a fraction 1/2 are not 11/2.
    texts = (f" {text} " if part == "f" and len(parts) > 1 else text for part, text in parts)
    return " ".join(_SEPARATORS.get(name, "").join(texts).split())


def _sign(element: Element, name: str, default: str) -> str:
    given = attribute(element.find(f"{{*}}{local_name(element)}Pr/{{*}}{name}"))
    return default if given is None else given


def _operand(part: str, text: str) -> str:
    if not text:
        return ""
    if part in ("sup", "deg") and text.lstrip("-−").isdecimal():
        return superscript(text)
    is_whole = text.replace(".", "").replace(",", "").isalnum() or (text[0] == "(" and text.find(")") == len(text) - 1)
    return {"sup": "^", "sub": "_"}.get(part, "") + (text if is_whole else f"({text})")
