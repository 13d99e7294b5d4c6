"""Files that are known by their names to hold secrets. No source serves them."""

import re
from functools import lru_cache

_STORES = r"\.env(?:rc)?(?:[._-].*)? | .*\.env | \.ssh | \.aws | \.gnupg | \.kube | \.secrets"
_DATA = r"\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt)"
_SECRET_FOLDER = re.compile(_STORES, re.VERBOSE)
_SECRET_FILE = re.compile(
    rf"""{_STORES} | \.dev\.vars(?:\..*)? | .*\.env\.(?:local|dev|development|staging|prod|production)
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]+)?
    | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars|kubeconfig)(?:\.json)?
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.my\.cnf | \.s3cfg | \.boto
    | \.vault-token | \.dockercfg | \.dockerconfigjson | credentials | kubeconfig(?:[_-][\w-]+|\.prod|\.dev|\.staging)?
    | (?:.*\.)?(?:secrets?|credentials|kubeconfig)(?:\..*|[_-](?:local|dev|staging|prod)\w*)?{_DATA}
    | client_secret.*\.json""",
    re.VERBOSE,
)
_EXAMPLE = re.compile(rf"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|schema)(?:{_DATA}|\.env|\.tfvars)?$")
# What editors, file managers and people add to the name of a copy: at its end, before its suffix, or in front.
_MARK = r"bak|bkp?|backup|old|orig(?:inal)?|prev|saved?|copy|new|tmp|sw[op]"
_COPY = re.compile(
    rf"""(?: [~#]+ | \ ?\([^()]*\) | \ -\ \w+ | [ ._-]+(?:{_MARK}|\d)\d* ) (?=(?:\.\w+)?$)
    | \.(?:txt|gz|lock|rpm\w+|dpkg-\w+)$ | ^(?:\#|copy\ of\ |(?:{_MARK})[ ._-]) | ^\.(?=.*\.sw[op]$)""",
    re.VERBOSE,
)
_MOST_MARKS_OF_A_COPY = 8


@lru_cache(maxsize=20_000)
def is_secret_name(name: str, *, is_folder: bool = False) -> bool:
    """Backup copies count too. A folder such as `credentials` does not: it is most often a package of code."""
    name = name.lower()
    for _ in range(_MOST_MARKS_OF_A_COPY):
        if _EXAMPLE.search(name):
            return False
        if (_SECRET_FOLDER if is_folder else _SECRET_FILE).fullmatch(name):
            return not _EXAMPLE.search(_COPY.sub("", name))
        name, changes = _COPY.subn("", name)
        if not changes:
            break
    return False
