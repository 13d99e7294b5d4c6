"""Built-in checks from a settings table, such as `[tool.agentgate.checks]`. No setting can name code to run."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from agentgate.checks import critic, crossing, currency, dating, fields, redaction, release, sourcing, structure
from agentgate.checks.contract import Check
from agentgate.checks.redaction import Redaction
from agentgate.checks.sums import arithmetic
from agentgate.checks.totals import table_totals
from agentgate.core.errors import UsageError

_BUILT_INS: tuple[Callable[..., Check | Redaction], ...] = (
    structure.parses,
    structure.fits,
    structure.required_sections,
    structure.no_placeholders,
    structure.closed_markup,
    structure.accessible,
    dating.weekdays,
    dating.valid_dates,
    arithmetic,
    fields.required_fields,
    fields.ids,
    redaction.secrets,
    redaction.personal_data,
    redaction.confidential,
    table_totals,
    crossing.consistent,
    crossing.covers,
    sourcing.citations,
    sourcing.citation_support,
    sourcing.key_claims_cited,
    currency.not_superseded,
    currency.not_stale,
    critic.critique,
    release.sign_off,
)


def from_settings(table: Mapping[str, Any]) -> list[Check | Redaction]:
    """Each key names a built-in. Its value is `true`, its first argument, or one or more tables of arguments."""
    known = {make.__name__: make for make in _BUILT_INS}
    checks = []
    for key, value in table.items():
        make = known.get(key.replace("-", "_"))
        if make is None:
            raise UsageError(f"There is no built-in check named {key}. Choose from: {', '.join(sorted(known))}.")
        is_several = isinstance(value, list) and value and all(isinstance(each, Mapping) for each in value)
        checks += [_made(make, each) for each in (value if is_several else [value])]
    return checks


def _made(make: Callable[..., Check | Redaction], value: object) -> Check | Redaction:
    name = make.__name__
    if value is False:
        raise UsageError(f'The check {name} cannot be false. Leave it out, or give it severity = "warning".')
    keywords = {key.replace("-", "_"): each for key, each in value.items()} if isinstance(value, Mapping) else {}
    arguments = () if value is True or isinstance(value, Mapping) else (value,)
    try:
        inspect.signature(make).bind(*arguments, **keywords)
        return make(*arguments, **keywords)
    except (TypeError, ValueError, UsageError) as error:
        raise UsageError(f"The settings of the check {name} are wrong: {error}") from error
