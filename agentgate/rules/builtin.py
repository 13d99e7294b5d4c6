"""The rules that every Verifier applies.

To add a rule, write a function from a `Case` to `Ruling`s in a file of its own, and give it a line in `RULES`.
scripts.py is a short one to copy. With `Certainty()` its every FAIL is a suspicion; name the reasons that it proves.
"""

from collections.abc import Callable, Iterable

from agentgate.rules.certainty import Certainty
from agentgate.rules.code import code_claims
from agentgate.rules.contacts import addresses, person_names
from agentgate.rules.dependencies import dependencies, runtimes
from agentgate.rules.figures import figures
from agentgate.rules.links import links
from agentgate.rules.lists import list_layout
from agentgate.rules.model_ids import model_ids
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.scripts import scripts
from agentgate.rules.versions import versions

RULES: dict[Callable[[Case], Iterable[Ruling]], Certainty] = {
    code_claims: Certainty(
        proves="wrong_spelling not_a_member wrong_owner not_in_enum value_differs"
        " no_such_route wrong_method wrong_parameter_style",
        value_passes="value_agrees",
    ),
    scripts: Certainty(proves="no_such_script"),
    list_layout: Certainty(proves="list_needs_blank_line", ignores_wording=True),
    addresses: Certainty(),
    person_names: Certainty(),
    links: Certainty(proves="page_gone", ignores_wording=True),
    figures: Certainty(),
    versions: Certainty(proves="other_version", value_passes="version_recorded"),
    runtimes: Certainty(value_passes="runtime_declared"),
    dependencies: Certainty(),
    model_ids: Certainty(),
}
