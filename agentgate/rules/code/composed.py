"""A setting whose name is put together at run time, from a prefix or section and a field."""

from agentgate.codeindex.table import SymbolTable, remembered
from agentgate.rules.code.finding import Place
from agentgate.rules.code.likeness import parts


@remembered
def composed(table: SymbolTable, name: str) -> Place | None:
    pieces = name.lower().split("_")
    settings = [path for path in table.index.files_with(name.lower()) if "settings" in path]
    if name.isupper() and (alias := table.index.as_string(name.lower(), settings)):
        return alias  # settings libraries read the environment in either case
    for cut in range(1, min(len(pieces), 8)):
        head, tail = pieces[:cut], "_".join(pieces[cut:])
        paths = [path for path in table.index.files_with(tail) if _spells(table, path, head, name.isupper())]
        paths = [path for path in paths if table.may_define(path, tail)]
        for each in (each for path in paths[:4] for each in table.in_file(path, tail)):
            owners = {word for owner in each.owners() for word in parts(owner.name)}
            is_setting = (
                owners & {"settings", "config"} if name.isupper() else each.owner and each.owner.name == "_".join(head)
            )
            if each.kind == "attribute" and is_setting:
                return each
    return None


def _spells(table: SymbolTable, path: str, head: list[str], is_variable: bool) -> bool:
    joined = "_".join(head)
    if is_variable:
        is_settings = ("settings" in path or "config" in path) and set(parts(path)) >= set(head)
        return is_settings or table.index.as_string(f"{joined.upper()}_", [path]) is not None
    text = table.library.read(path)
    return f"{joined}=" in text or f"{joined} =" in text or f"{joined}:" in text
