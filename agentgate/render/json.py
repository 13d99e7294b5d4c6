"""One report per line."""

import json
from collections.abc import Sequence

from agentgate.core.report import Report
from agentgate.render.text import inert_json


def write(reports: Sequence[Report]) -> str:
    lines = (json.dumps(each.model_dump(), ensure_ascii=False, separators=(",", ":")) for each in reports)
    return "".join(inert_json(line) + "\n" for line in lines)
