"""What a source keeps from every model."""

import re

_SECRET_NAME = re.compile(
    r"""(?: \.env(?:rc)? (?:[._-].*)? | .*\.env
          | id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?
          | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)
          | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials
          | \.ssh | \.aws | \.gnupg | \.kube
          | credentials\.json | secrets\.(?:json|ya?ml|toml) )""",
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
# The body must look like a key, so code that merely names the header keeps the lines after it.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:.{0,200}?[A-Za-z0-9+/]{16}.{0,10000}?"
    r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----|(?:\s*[A-Za-z0-9+/=]{16,})+)",
    re.DOTALL,
)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.fullmatch(name) is not None and not name.lower().endswith(_TEMPLATE_SUFFIXES)


def without_private_keys(text: str) -> str:
    """`text` with the same lines, but no key material, whatever the file is called."""
    if "PRIVATE KEY" not in text:
        return text
    return _PRIVATE_KEY.sub(lambda key: "[private key withheld]" + "\n" * key[0].count("\n"), text)
