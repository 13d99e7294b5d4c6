"""Follows the painting operators of a PDF page, to tell which of its text a reader sees.

pypdf extracts all text, visible or not, and calls `Drawing.before` ahead of each operator. Text that cannot be seen is
taken out of the operands there. Whether text will be painted over is known only later, so such a page is read twice.
"""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

Matrix = Sequence[float]
_Point = tuple[float, float]
_Colour = tuple[float, ...] | None
"""Red, green and blue. None for a pattern, a picture or a spot colour."""

_SHOWS = (b"Tj", b"TJ", b"'", b'"')
_FILLS = (b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*")
_WHITE = (1.0, 1.0, 1.0)
_INVISIBLE_MODES = (3, 7)
_SMALLEST_SIZE, _THICKEST_LINE = 1.5, 2  # in points
_USUAL_WIDTH = 480  # of a letter, in thousandths of its size. The standard fonts list none
_OVERPRINT = 0.1  # in font sizes
_MOST_SHAPES = 2000


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: Sequence[_Point]) -> "Box":
        across, up = zip(*points, strict=True)
        return cls(min(across), min(up), max(across), max(up))

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> "Box":
        return cls.around([(float(x), float(y)) for x, y in zip(numbers[::2], numbers[1::2], strict=False)])

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.top - self.bottom, 0)

    def __and__(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.bottom < other.top and other.bottom < self.top
        )


class _Shape(NamedTuple):
    box: Box
    colour: _Colour
    is_solid: bool
    """It is opaque and fills its box."""


class _Run(NamedTuple):
    box: Box
    """A band through the middle of its letters."""
    size: float
    copies: list[int]
    """The numbers of the runs that print it again."""


@dataclass(frozen=True)
class _State:
    resources: Any
    clip: Box
    form: Matrix = (1, 0, 0, 1, 0, 0)
    """From the coordinates of the form that is being drawn to the page's."""
    is_plain: bool = True
    """Nothing blends what is painted, and the clip is exact."""
    colour: _Colour = (0.0, 0.0, 0.0)
    opacity: float = 1
    mode: int = 0
    font: Any = None
    size: float = 12
    rise: float = 0
    leading: float = 0


def entry(dictionary: Any, *keys: str, default: Any = None) -> Any:
    """Unlike `get`, this resolves references."""
    for key in keys:
        if not isinstance(dictionary, dict) or key not in dictionary:
            return default
        dictionary = dictionary[key]
    return dictionary


def transform(x: float, y: float, matrix: Matrix) -> _Point:
    return x * matrix[0] + y * matrix[2] + matrix[4], x * matrix[1] + y * matrix[3] + matrix[5]


def product(inner: Matrix, outer: Matrix) -> Matrix:
    linear, (a, b, c, d, x, y) = (*outer[:4], 0, 0), inner
    return (*transform(a, b, linear), *transform(c, d, linear), *transform(x, y, outer))


def _corners(box: Box, matrix: Matrix) -> list[_Point]:
    return [transform(x, y, matrix) for x in (box.left, box.right) for y in (box.bottom, box.top)]


def _is_rectangle(points: Sequence[_Point]) -> bool:
    corners = {(round(x, 1), round(y, 1)) for x, y in points}
    return len(corners) == 4 and all(len(set(values)) == 2 for values in zip(*corners, strict=True))


class Drawing:
    def __init__(self, page: Any, covered: Collection[int] = (), *, is_scan: bool = False) -> None:
        """`covered` is that of an earlier reading. In a scan, the invisible text is what OCR made of the image."""
        self.page = Box.of(page.cropbox)
        self.state = _State(entry(page, "/Resources"), self.page)
        self.rules: list[Box] = []
        """Thin horizontal lines."""
        self.pictures: list[Box] = []
        self.runs: dict[int, _Run] = {}
        """The text that is shown, by its number among all."""
        self.covered = set(covered)
        self.has_figures = self.is_partly_covered = False
        self.shown = self.invisible = 0
        self.rise = 0.0
        """Of the text that was shown last."""
        self._is_scan, self._layers = is_scan, entry(page.pdf.root_object, "/OCProperties", "/D")
        self._saved: list[_State] = []
        self._marks = [False]
        """For each open marked section or form, whether it is in a layer that is switched off."""
        self._path: list[list[_Point]] = []
        self._shapes: list[_Shape] = []
        self._latest: dict[str, int] = {}
        self._widths: dict[int, dict[int, float]] = {}
        self._count, self._origin, self._advance = 0, list[float](), 0.0

    def before(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        with suppress(TypeError, ValueError, LookupError):  # a viewer, too, passes over a malformed operation
            if operator in _SHOWS:
                self._show(operator, operands, product(outer, self.state.form), inner)
            else:
                self._nest(operator, operands)
                self._set(operator, operands)
                self._paint(operator, operands, outer)

    def after(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        if operator == b"Do":
            self._nest(b"Q", [])
            self._nest(b"EMC", [])

    def _resource(self, kind: str, name: Any) -> Any:
        return entry(self.state.resources, kind, str(name))

    def _nest(self, operator: bytes, operands: list[Any]) -> None:
        if operator in (b"q", b"Do"):
            self._saved.append(self.state)
        elif operator == b"Q" and self._saved:
            self.state = self._saved.pop()
        if operator in (b"BMC", b"BDC", b"Do"):
            self._marks.append(self._marks[-1])
            if operator == b"Do":
                self._marks[-1] |= self._is_off(entry(self._resource("/XObject", operands[0]), "/OC"))
            elif operands[0] == "/OC":
                self._marks[-1] |= self._is_off(self._resource("/Properties", operands[1]))
        elif operator == b"EMC" and len(self._marks) > 1:
            self._marks.pop()

    def _is_off(self, layer: Any) -> bool:
        """`layer` is one layer, or a rule over several."""
        if layer is None:
            return False
        groups = entry(layer, "/OCGs", default=layer)
        is_on = entry(self._layers, "/BaseState") != "/OFF"
        exceptions = entry(self._layers, "/OFF" if is_on else "/ON", default=())
        states = {
            is_on != (each.get_object().indirect_reference in exceptions)
            for each in (groups if isinstance(groups, list) else [groups])
        }
        policy = entry(layer, "/P", default="/AnyOn")
        wanted = policy.endswith("On")
        return bool(states) and (wanted not in states if policy.startswith("/Any") else states != {wanted})

    def _set(self, operator: bytes, operands: list[Any]) -> None:
        if operator in (b"BT", b"Td", b"TD", b"Tm", b"T*"):
            self._origin = []
        if operator == b"gs":
            given = self._resource("/ExtGState", operands[0])
            blends = entry(given, "/BM") not in (None, "/Normal") or entry(given, "/SMask") not in (None, "/None")
            opacity = entry(given, "/ca", default=self.state.opacity)
            self.state = replace(self.state, opacity=opacity, is_plain=self.state.is_plain and not blends)
        elif operator == b"Tf":
            self.state = replace(self.state, font=self._resource("/Font", operands[0]), size=float(operands[1]))
        elif operator in _SETTINGS:
            name, value = _SETTINGS[operator]
            self.state = replace(self.state, **{name: value(operands)})

    def _paint(self, operator: bytes, operands: list[Any], outer: Matrix) -> None:
        if operator in (b"m", b"l", b"c", b"v", b"y"):
            self._path += [[]] if operator == b"m" else []
            matrix, numbers = product(outer, self.state.form), list(map(float, operands))
            self._path[-1] += [transform(x, y, matrix) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
        elif operator == b"re":
            x, y, width, height = map(float, operands)
            self._path.append(_corners(Box(x, y, x + width, y + height), product(outer, self.state.form)))
        elif operator in (b"W", b"W*") and self._path:
            self._clip(self._path)
        elif operator in (*_FILLS, b"S", b"s", b"n") and self._path:
            path, self._path = self._path, []
            self._end_path(operator, path)
        elif operator == b"sh":
            self._add(_Shape(self.state.clip, None, False))
        elif operator in (b"Do", b"INLINE IMAGE"):
            self._place(self._resource("/XObject", operands[0]) if operator == b"Do" else None, outer)

    def _clip(self, path: list[list[_Point]]) -> None:
        state, box = self.state, Box.around([point for part in path for point in part])
        is_exact = len(path) == 1 and _is_rectangle(path[0])
        self.state = replace(state, clip=state.clip & box, is_plain=state.is_plain and is_exact)

    def _end_path(self, operator: bytes, path: list[list[_Point]]) -> None:
        whole = Box.around([point for part in path for point in part])
        if operator != b"n" and whole.top - whole.bottom <= _THICKEST_LINE < whole.right - whole.left:
            self.rules += [whole] if len(self.rules) < _MOST_SHAPES and not self._marks[-1] else []
        elif operator in _FILLS:
            boxes = list(map(Box.around, path))
            # A rectangle inside another may be a hole in it.
            is_solid = all(map(_is_rectangle, path)) and (len(path) == 1 or whole not in boxes)
            self.has_figures |= not is_solid
            for box in boxes if is_solid else [whole]:
                self._add(_Shape(box, self.state.colour, is_solid))

    def _place(self, xobject: Any, outer: Matrix) -> None:
        state, matrix = self.state, product(outer, self.state.form)
        if entry(xobject, "/Subtype") == "/Form":
            form = product([*map(float, entry(xobject, "/Matrix", default=_State.form))], matrix)
            is_plain = state.is_plain and state.opacity == 1
            self.state = replace(state, resources=entry(xobject, "/Resources"), form=form, is_plain=is_plain)
            self._clip([_corners(Box.of(xobject["/BBox"]), form)])
        elif not self._marks[-1]:
            corners = _corners(Box(0, 0, 1, 1), matrix)
            self.pictures.append(box := Box.around(corners) & state.clip)
            is_opaque = xobject is not None and not {"/SMask", "/Mask", "/ImageMask", "/SMaskInData"} & set(xobject)
            # A scan may lie on top of the text that OCR made of it.
            self._add(_Shape(box, None, is_opaque and _is_rectangle(corners) and box.area < self.page.area / 2))

    def _add(self, shape: _Shape) -> None:
        state, box = self.state, shape.box & self.state.clip
        if self._marks[-1] or min(box.right - box.left, box.top - box.bottom) <= _THICKEST_LINE:
            return
        is_solid = shape.is_solid and state.is_plain and state.opacity == 1
        if len(self._shapes) >= _MOST_SHAPES:
            self._shapes[-1] = _Shape(self.page, None, False)
            return
        self._shapes.append(_Shape(box, shape.colour, is_solid))
        if is_solid:
            self.cover(box)

    def cover(self, box: Box) -> None:
        for number in [number for number, run in self.runs.items() if box.meets(run.box) and self._hides(box, run)]:
            self.covered.update([number, *self.runs[number].copies])
            del self.runs[number]

    def _hides(self, box: Box, run: _Run) -> bool:
        """A run goes whole, even if the box lies over only a letter or two of it."""
        hidden = (box & run.box).area / run.box.area
        letters = run.box.area / (0.2 * run.size * run.size * _USUAL_WIDTH / 1000)
        hides = hidden > 0.5 or hidden * letters > 1.5
        self.is_partly_covered |= hides and (1 - hidden) * letters > 1.5
        return hides

    def _show(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        state, self._count = self.state, self._count + 1
        parts = operands[-1] if operator == b"TJ" else operands[-1:]
        length = sum(len(each) for each in parts if isinstance(each, str | bytes))
        # Without a move in between, a run goes on where the last one ended.
        is_new_line = operator in (b"'", b'"')
        start = self._advance if self._origin == list(inner) and not is_new_line else 0.0
        self._origin, self._advance = list(inner), start + self._width(parts) * state.size / 1000
        baseline, matrix = state.rise - state.leading * is_new_line, product(inner, outer)
        band = Box(start, baseline + 0.2 * state.size, self._advance, baseline + 0.4 * state.size)
        run = _Run(Box.around(_corners(band, matrix)), abs(state.size) * math.hypot(*matrix[2:4]), [])
        is_invisible = state.mode in _INVISIBLE_MODES or (state.opacity == 0 and state.mode == 0)
        self.invisible += length * is_invisible
        # Some programs make bold letters or a shadow by printing the text again, a little to the side.
        last = self.runs.get(self._latest.get(wording := repr(parts), 0))
        is_again = last and not start and math.dist(last.box[:2], run.box[:2]) < _OVERPRINT * run.size
        if last and is_again:
            last.copies.append(self._count)
        if is_again or self._marks[-1] or (not self._is_scan if is_invisible else self._is_out_of_sight(run)):
            operands[-1] = type(operands[-1])() if operator == b"TJ" else b""
            return
        self.shown, self.rise = self.shown + length, state.rise
        if run.box.area:
            self.runs[self._count], self._latest[wording] = run, self._count

    def _is_out_of_sight(self, run: _Run) -> bool:
        near = Box(*(edge + side * run.size for edge, side in zip(run.box, (-2, -2, 2, 2), strict=True)))
        if self._count in self.covered or run.size < _SMALLEST_SIZE or not near.meets(self.state.clip):
            return True
        if self.state.mode != 0 or self.state.colour is None or not run.box.area:
            return False
        ground = next((shape for shape in reversed(self._shapes) if shape.box.meets(run.box)), None)
        if ground is None:
            return self.state.colour == _WHITE
        return ground.is_solid and ground.colour == self.state.colour and self._hides(ground.box, run)

    def _width(self, parts: Sequence[Any]) -> float:
        """Of strings and the gaps between them, in thousandths of the font's size."""
        font = self.state.font
        if id(font) not in self._widths:
            self._widths[id(font)] = {}  # which stays if the font is malformed
            self._widths[id(font)] = _widths(font)
        widths, step = self._widths[id(font)], 2 if entry(font, "/Subtype") == "/Type0" else 1
        data = b"".join(getattr(each, "original_bytes", each) for each in parts if isinstance(each, str | bytes))
        codes = (int.from_bytes(data[at : at + step]) for at in range(0, len(data), step))
        gaps = sum(each for each in parts if isinstance(each, int | float))
        return sum(widths.get(code, _USUAL_WIDTH) for code in codes) - gaps


def _widths(font: Any) -> dict[int, float]:
    """By character code. A composite font lists them as `first [width ...]` and `first last width`."""
    if entry(font, "/Subtype") != "/Type0":
        scale = 1000 * entry(font, "/FontMatrix", default=[0.001])[0]
        listed = entry(font, "/Widths", default=())
        return dict(enumerate((scale * each.get_object() for each in listed), entry(font, "/FirstChar", default=0)))
    widths: dict[int, float] = {}
    given = (each.get_object() for each in entry(font["/DescendantFonts"][0].get_object(), "/W", default=()))
    for first, following in zip(given, given, strict=False):
        if not isinstance(following, list):
            following = [next(given, _USUAL_WIDTH)] * min(following - first + 1, 256)
        widths.update(enumerate(map(float, following), first))
    return widths


def _rgb(operands: list[Any]) -> _Colour:
    if not all(isinstance(each, int | float) for each in operands) or len(operands) not in (3, 4):
        return None
    shares = operands if len(operands) == 3 else [(1 - each) * (1 - operands[3]) for each in operands[:3]]
    return tuple(round(float(each), 1) for each in shares)


_SETTINGS: dict[bytes, tuple[str, Callable[[list[Any]], Any]]] = {
    **dict.fromkeys((b"rg", b"k", b"sc", b"scn", b"cs"), ("colour", _rgb)),
    b"g": ("colour", lambda operands: _rgb(operands * 3)),
    b"Tr": ("mode", lambda operands: int(operands[0])),
    b"Ts": ("rise", lambda operands: float(operands[0])),
    b"TL": ("leading", lambda operands: float(operands[0])),
    b"TD": ("leading", lambda operands: -float(operands[1])),
}
