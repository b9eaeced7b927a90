"""Recognising files that hold private keys or credentials."""

import re
from pathlib import Path
from typing import TextIO

from crewrt.errors import ToolError

_NAMES = re.compile(
    r"""(
        id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)? | ssh_host_\w+_key | kubeconfig | credentials | htpasswd | _netrc
        | .*\.(key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|tfstate|tfvars|kubeconfig)
        | (.*[._-])?(credentials?|secrets?|service[_-]?account([._-].*)?)\.(json|ya?ml|toml|ini|cfg|conf)
        | client_secret.*\.json | token\.json | .*accesskeys\.csv
        | (.*\.)?env\.(local|dev|development|prod|production|staging|test)
    )(\.(bak|backup|old|orig)|~)?""",
    re.VERBOSE,
)
# Each needs a value after its label, so that a page which only describes the format can be read.
_CONTENTS = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\"'+,])*[\w+/=:-]{8}",
        r"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\s",
        r"PuTTY-User-Key-File-\d+: ",
        r"AGE-SECRET-KEY-1[0-9A-Z]{20}",
        r"LS0tLS1CRUdJTiB(QUklWQVRFIEtFWS|SU0EgUFJJVkFURSBLRV|FQyBQUklWQVRFIEtFWS|PUEVOU1NIIFBSSVZBVEUg)",  # in base64
        r'"type"\s*:\s*"(service_account|authorized_user|impersonated_service_account)"',
        r'"(private_key|client_secret|clientSecret|refresh_token|SecretAccessKey)"\s*:\s*"[^"\s<$]{12}',
        r'"auths"\s*:\s*\{\s*"',
        r'"d"\s*:\s*"[\w-]{43}',  # the private part of a JSON Web Key
        r"aws_secret_access_key\s*[=:]\s*[\w/+-]{12}",
        r"AWS_SECRET_ACCESS_KEY\s*[=:]\s*[\"']?[\w/+]{40}",
        r"client-key-data:\s*\w{12}",
    )
]
_CHUNK = 1 << 20
_OVERLAP = 500


def is_named_as_credentials(path: Path) -> bool:
    return _NAMES.fullmatch(path.name.lower()) is not None


def holds_credentials(file: TextIO) -> bool:
    """All of the file counts, or a key could be read by asking for the lines after its label."""
    text = ""
    while chunk := file.read(_CHUNK):
        text = text[-_OVERLAP:] + chunk
        if any(pattern.search(text) for pattern in _CONTENTS):
            return True
    return False


def credentials_error(asked: str, verb: str = "read") -> ToolError:
    return ToolError(f"{asked!r} looks like a private key or credentials, which this tool may not {verb}.")
