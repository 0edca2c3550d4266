"""Keeping secrets out of everything that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from arena_core._text import storable

_SECRET_NAME = r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)"
# Local servers take dummy keys such as "x" or "ollama". Masking those would garble the text.
_SHORTEST = 8


def mask(text: str, secrets: Iterable[str]) -> str:
    """`text` without the secrets, as they are or as JSON and URLs spell them."""
    forms = set()
    for secret in secrets:
        scheme, _, credential = secret.partition(" ")
        for value in [secret, credential] if scheme.isalpha() else [secret]:
            if len(value) >= _SHORTEST:
                in_json = json.dumps(value)[1:-1]
                forms |= {value, in_json, in_json.replace("/", "\\/"), quote(value, safe="")}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "[secret]")
    return storable(text)


def mask_message(text: str, secrets: Iterable[str] = ()) -> str:
    """For errors, which may repeat a key that the user's own code read from the environment."""
    named = [value.strip() for name, value in os.environ.items() if re.search(_SECRET_NAME, name)]
    secrets = list(secrets)
    text = mask(text, [*secrets, *(value for value in named if not value.startswith("/"))])
    for short in (secret for secret in secrets if 4 <= len(secret) < _SHORTEST):
        text = re.sub(rf"(?<![\w-]){re.escape(short)}(?![\w-])", "[secret]", text)
    return text
