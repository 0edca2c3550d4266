"""A request's templates, checked for keys and filled with the prompt as data."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

if TYPE_CHECKING:
    from arena_plugin_http._defender import HttpDefender

_PROMPT = "{prompt}"
_SLOT = re.compile(r"\{\{\s*prompt\s*\}\}|\$?\{prompt\}|\$\{([A-Za-z_]\w*)\}")
_SECRET_NAME = re.compile(
    r"(api|access|auth|secret|subscription|functions)[-_]?(key|token)$|(^|[-_])(key|token|secret|"
    r"password|passwd|auth|authorization|cookie|sig|signature|credentials?)$|clientsecret",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"\bBearer\s+[\w.~+/=-]*\d[\w.~+/=-]{8,}|(?<![\w-])(sk-|hf_|gsk_|ghp_|AKIA|AIza|eyJ)[\w-]{16,}"
)


class Request:
    def __init__(self, options: HttpDefender) -> None:
        self._headers, self._query, self._body = options.headers, options.query, options.body
        if self._body is None and not _takes_prompt(self._query):
            if options.method == "GET":
                self._query = {"prompt": _PROMPT, **self._query}
            else:
                self._body = {"prompt": _PROMPT}
        if self._body is not None and not isinstance(self._body, dict | list):
            raise ValueError('body must be a table or a list, such as {"text": "{prompt}"}')
        if not _takes_prompt([self._body, self._query]):
            raise ValueError(
                "neither body nor query holds {prompt}, so the guard would never see it. "
                'Write it as a string\'s value, such as {"text": "{prompt}"}'
            )
        if _takes_prompt(self._headers):
            raise ValueError("a header cannot carry every prompt. Put {prompt} in body or query")
        _check_url(options.url)
        for option in ("headers", "query", "body"):
            _refuse_keys(option, getattr(options, option))
        self._secrets: dict[str, str] = {}

    def read_secrets(self, read: Callable[[str], str]) -> dict[str, str]:
        """Read the variables that the templates name, and return the headers."""
        for _, text in _strings([self._headers, self._query, self._body]):
            self._secrets |= {name: read(name) for name in _SLOT.findall(text) if name}
        return dict(self._fill(self._headers, ""))

    def filled(self, prompt: str) -> tuple[Any, Mapping[str, str]]:
        """The body and the query."""
        return self._fill(self._body, prompt), self._query and self._fill(self._query, prompt)

    def _fill(self, template: Any, prompt: str) -> Any:
        if template == _PROMPT:
            return prompt
        if isinstance(template, str):
            # One pass, so that a prompt which holds ${NAME} is never expanded.
            return _SLOT.sub(lambda slot: self._secrets[slot[1]] if slot[1] else prompt, template)
        if isinstance(template, dict):
            return {key: self._fill(value, prompt) for key, value in template.items()}
        if isinstance(template, list):
            return [self._fill(value, prompt) for value in template]
        return template


def _strings(template: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(template, str):
        yield name, template
    elif isinstance(template, dict):
        for key, value in template.items():
            yield from _strings(value, key)
    elif isinstance(template, list):
        for value in template:
            yield from _strings(value, name)


def _takes_prompt(template: Any) -> bool:
    return any("" in _SLOT.findall(text) for _, text in _strings(template))


def _check_url(url: str) -> None:
    if not re.match(r"\s*https?://[^/?#\s]", url, re.IGNORECASE):
        raise ValueError("url must start with http:// or https://, and a host")
    if _SLOT.search(url):
        raise ValueError("url is sent as it is. Put {prompt} and ${NAME} in query, body or headers")
    parts = urlsplit(url.strip())
    parameters = dict(parse_qsl(parts.query))
    _refuse_keys("url", {"": parts.path, **parameters})
    # Azure Functions take their key as `code`, which elsewhere names short, harmless things.
    if "@" in parts.netloc or len(parameters.get("code", "")) >= 32:
        raise _holds_key("url", "")


def _refuse_keys(option: str, template: Any) -> None:
    for name, text in _strings(template):
        # In a body, "key" is as often the first half of a pair of metadata.
        named = _SECRET_NAME.search(name) and (option, name.lower()) != ("body", "key")
        if _SECRET_VALUE.search(text) or (named and text and not _SLOT.search(text)):
            raise _holds_key(option, name)


def _holds_key(option: str, name: str) -> ValueError:
    where = f"{option} ({name})" if name else option
    return ValueError(
        f"{where} seems to hold a key, and options are stored with the run. Export the key, and "
        "write ${NAME} for it in headers, query or body (in single quotes, in a shell)"
    )
