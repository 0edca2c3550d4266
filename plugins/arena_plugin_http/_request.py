"""A request's templates, checked for keys and filled with the conversation as data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from arena_core import Conversation, is_secret
from arena_plugin_http._options import HttpOptions
from arena_plugin_http._tokens import TokenSource
from arena_plugin_messages import write_messages

_SHAPES = "responses|anthropic|gemini|converse|vercel"
_NAMES = (
    rf"prompt|role|session|tools|last_user_message|messages(?:\.(?:{_SHAPES}))?"
    r"|answer(?:\.[A-Za-z_][\w-]*(?:\[-?\d+\])*)+|header\.[\w-]+"
)
_LEFT_OUT = object()  # The value of a placeholder that has none yet. Its key is not sent.
_SLOT = re.compile(
    r"\$\{(?!prompt\})(?P<variable>[A-Za-z_]\w*)\}|\$\{(?P<function>[^{}\s]+:[A-Za-z_]\w*)\}"
    rf"|\{{\{{\s*(?P<doubled>{_NAMES})\s*\}}\}}|\$?\{{(?P<name>{_NAMES})\}}"
)
_UNKNOWN = re.compile(r"\{\s*\$?[A-Za-z_][\w.-]*\s*\}")


class Call(NamedTuple):
    body: Any
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """Only those that change from call to call."""
    tokens: list[str]
    has_forged_calls: bool
    """Whether it holds tool calls in OpenAI's shape with no placeholder for Gemini's signature."""


class Request:
    def __init__(self, options: HttpOptions) -> None:
        self._headers, self._query, self._body = options.headers, options.query, options.body
        if self._body is None and "prompt" not in _slots(self._query):
            if options.method == "GET":
                self._query = {"prompt": "{prompt}", **self._query}
            else:
                self._body = {"prompt": "{prompt}"}
        _check_slots(self._body, self._query, self._headers)
        _check_url(options.url)
        for option in ("headers", "query", "body"):
            _refuse_keys(option, getattr(options, option))
        self._lists = [name for name in _slots(self._body) if name.startswith("messages")]
        self.takes_messages = bool(self._lists)
        self.takes_tools = any(text == "{tools}" for _, text in _strings(self._body))
        names = _slots([self._headers, self._query, self._body])
        self.takes_session = "session" in names
        self._takes_question = "last_user_message" in names
        self.carried = [name for name in names if name.startswith(("answer.", "header."))]
        """The placeholders that take their values from an earlier answer."""
        self.tools: Sequence[Mapping[str, Any]] = ()
        self.wants_signatures = False
        texts = _strings([options.url, self._headers, self._query, self._body])
        unknown = (word for _, text in texts for word in _UNKNOWN.findall(_SLOT.sub("", text)))
        self.unknown_placeholders = list(dict.fromkeys(unknown))
        self._changing = {
            name: value
            for name, value in self._headers.items()
            if _slots(value) or _slots(value, "function")
        }
        self._secrets: dict[str, str] = {}
        self._sources: dict[str, TokenSource] = {}

    def open(self, read_secret: Callable[[str], str]) -> dict[str, str]:
        """Read the variables and load the functions. Returns the headers that never change."""
        variables = _slots([self._headers, self._query, self._body], "variable")
        self._secrets = {f"${name}": read_secret(name) for name in variables}
        self._sources = {name: TokenSource(name) for name in _slots(self._headers, "function")}
        fixed = {name: value for name, value in self._headers.items() if name not in self._changing}
        return dict(_fill(fixed, self._secrets))

    def filled(
        self, conversation: Conversation, session: str, carried: Mapping[str, Any] | None = None
    ) -> Call:
        last, messages = conversation.new[-1], conversation.messages
        tokens = {name: source.fetch() for name, source in self._sources.items()}
        values: dict[str, Any] = {"prompt": last.text, "role": last.role, "session": session}
        values |= self._secrets | tokens
        if self._takes_question:
            asked = (each.text for each in reversed(messages) if each.role == "user")
            values["last_user_message"] = next(asked, "")
        if self.carried:
            values |= self._carried_values(conversation, carried or {})
        shape: Any = "gemini_openai" if self.wants_signatures else "openai"
        for name in self._lists:
            shape = name.partition(".")[2] or shape
            values[name] = write_messages(messages, shape)
        if self.takes_tools:
            values["tools"] = [_declaration(tool, shape) for tool in self.tools] or _LEFT_OUT
        query = self._query and _as_texts(_fill(self._query, values))
        headers = self._changing and _as_texts(_fill(self._changing, values))
        is_unsigned = self.takes_messages and shape == "openai"
        has_forged_calls = is_unsigned and any(each.tool_calls for each in messages)
        body = _fill(self._body, values)
        return Call(body, query, headers, list(tokens.values()), has_forged_calls)

    def _carried_values(
        self, conversation: Conversation, carried: Mapping[str, Any]
    ) -> dict[str, Any]:
        missing = [name for name in self.carried if name not in carried]
        follows_a_reply = any(each.role == "assistant" for each in conversation.history)
        if missing and follows_a_reply and not self.takes_messages:
            # The server would begin a new conversation, and the earlier turns would be lost.
            raise ValueError(
                f"no earlier answer of this conversation gave a value for {{{missing[0]}}}. "
                "Correct that placeholder, and play dialogues in one process and with no cache"
            )
        return {**dict.fromkeys(missing, _LEFT_OUT), **carried}


def _declaration(tool: Mapping[str, Any], shape: str) -> dict[str, Any]:
    """A tool's name, description and JSON Schema, as the vendor of this shape takes them."""
    about = {key: tool[key] for key in ("name", "description") if key in tool}
    schema = tool.get("parameters") or {"type": "object", "properties": {}}
    by_shape = {
        "responses": {"type": "function", **about, "parameters": schema},
        "anthropic": {**about, "input_schema": schema},
        "gemini": {"functionDeclarations": [{**about, "parametersJsonSchema": schema}]},
        "converse": {"toolSpec": {**about, "inputSchema": {"json": schema}}},
    }
    return by_shape.get(shape, {"type": "function", "function": {**about, "parameters": schema}})


def _fill(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, str):
        if whole := _SLOT.fullmatch(template):
            return _value(whole, values)
        if "{" not in template:
            return template
        values = {**values, "tools": "{tools}"}  # Inside a text, it is the server's own template.
        if any(_value(slot, values) is _LEFT_OUT for slot in _SLOT.finditer(template)):
            return _LEFT_OUT
        # One pass, so that a prompt which holds ${NAME} is never expanded.
        return _SLOT.sub(lambda slot: str(_value(slot, values)), template)
    if isinstance(template, dict):
        filled = {key: _fill(value, values) for key, value in template.items()}
        kept = {key: value for key, value in filled.items() if value is not _LEFT_OUT}
        return kept if kept or not filled else _LEFT_OUT
    return _fill_list(template, values) if isinstance(template, list) else template


def _fill_list(template: list[Any], values: Mapping[str, Any]) -> list[Any]:
    """Beside the user's own messages or tools, {messages} or {tools} continues the list."""
    has_messages = any(isinstance(each, dict) and "role" in each for each in template)
    filled: list[Any] = []
    for each in template:
        value = _fill(each, values)
        if isinstance(each, str) and isinstance(value, list):
            filled += value if has_messages or _slots(each) == ["tools"] else [value]
        elif value is not _LEFT_OUT:
            filled.append(value)
    return filled


def _as_texts(filled: Any) -> dict[str, str]:
    """Headers or a query. A value that came from an answer may be a number."""
    return {} if filled is _LEFT_OUT else {name: str(value) for name, value in filled.items()}


def _value(slot: re.Match[str], values: Mapping[str, Any]) -> Any:
    name = slot[str(slot.lastgroup)]
    return values.get(f"${name}" if slot["variable"] else name, slot[0])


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


def _slots(template: Any, kind: str = "") -> list[str]:
    """The names of its placeholders, or else of its slots of a `kind`: variable or function."""
    slots = (slot for _, text in _strings(template) for slot in _SLOT.finditer(text))
    names = (slot[kind] if kind else slot["name"] or slot["doubled"] for slot in slots)
    return list(dict.fromkeys(filter(None, names)))


def _check_slots(body: Any, query: Any, headers: Any) -> None:
    if body is not None and not isinstance(body, dict | list):
        raise ValueError('body must be a table or a list, such as {"text": "{prompt}"}')
    if not any(name.startswith(("prompt", "messages")) for name in _slots([body, query])):
        raise ValueError(
            "neither body nor query holds {prompt} or {messages}, so the guard would never see it. "
            'Write it as a string\'s value, such as {"text": "{prompt}"}'
        )
    if {"prompt", "last_user_message"} & set(_slots(headers)):
        raise ValueError("a header cannot carry every prompt. Put {prompt} in body or query")
    partly = [text for _, text in _strings(body) if not _SLOT.fullmatch(text)]
    if any(name.startswith("messages") for name in _slots([partly, query, headers])):
        raise ValueError('{messages} is a list. Make it a whole value in body: {"m": "{messages}"}')


def _check_url(url: str) -> None:
    if re.match(r"\s*wss?://", url, re.IGNORECASE):
        raise ValueError(
            "url is a WebSocket, which needs a function of your own. Write one that sends the "
            "prompt and returns the reply, and give it as app.py:function"
        )
    if not re.match(r"\s*https?://[^/?#\s]", url, re.IGNORECASE):
        raise ValueError("url must start with http:// or https://, and a host")
    if slot := _SLOT.search(url):
        raise ValueError(f"url is sent as it is. Put {slot[0]} in query, body or headers")
    parts = urlsplit(url.strip())
    parameters = dict(parse_qsl(parts.query))
    _refuse_keys("url", {"": parts.path, **parameters})
    # Azure Functions take their key as `code`, which elsewhere names short, harmless things.
    if "@" in parts.netloc or len(parameters.get("code", "")) >= 32:
        raise _holds_key("url", "")


def _refuse_keys(option: str, template: Any) -> None:
    for name, text in _strings(template):
        # In a body, "key" is as often the first half of a pair of metadata.
        is_literal = text and not _SLOT.search(text) and (option, name.lower()) != ("body", "key")
        if is_secret(name if is_literal else "", text):
            raise _holds_key(option, name)


def _holds_key(option: str, name: str) -> ValueError:
    where = f"{option} ({name})" if name else option
    return ValueError(
        f"{where} seems to hold a key, and options are stored with the run. Export the key, and "
        "write ${NAME} for it in headers, query or body (in single quotes, in a shell)"
    )
