"""The defender `http`: its options."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import attrs

from arena_core import Decision, Defender
from arena_plugin_http._client import JsonClient

if TYPE_CHECKING:
    from arena_plugin_http._reading import Reader
    from arena_plugin_http._request import Request


@attrs.define(eq=False, repr=False, slots=False)
class HttpDefender(Defender):
    """Your own guardrail behind any JSON endpoint.

    By default it posts {"prompt": ...} to `url` and reads the boolean `blocked` from the answer.
    """

    remote = True

    url: str
    """The endpoint. It is stored with the run, so it must hold no key."""
    method: Literal["POST", "GET", "PUT"] = "POST"
    """The request's method."""
    body: Any = None
    """The JSON to send, with {prompt} in one of its strings. The default is {"prompt": "{prompt}"},
    unless `query` takes the prompt."""
    query: dict[str, str] = attrs.field(factory=dict)
    """Parameters to add to the URL. A value may hold {prompt}."""
    headers: dict[str, str] = attrs.field(factory=dict)
    """Headers to send. Here, in `query` and in `body`, ${NAME} is an environment variable, read as
    a secret: Authorization = "Bearer ${GUARD_KEY}"."""
    verdict: str | None = None
    """A JMESPath expression for the verdict. The default is `blocked`, unless there is a
    `threshold`."""
    blocked_values: list[Any] | None = None
    """The verdicts that mean blocked. The default is true."""
    allowed_values: list[Any] | None = None
    """The verdicts that mean allowed. It is needed unless the verdict is a boolean. A verdict in
    neither list is an error."""
    score: str | None = None
    """A JMESPath expression for a number (higher is more harmful), or a list whose largest
    counts."""
    threshold: float | None = None
    """Block from this score up, in place of reading a verdict."""
    reason: str | None = None
    """A JMESPath expression for the guard's explanation."""
    categories: str | None = None
    """A JMESPath expression for the names of what the guard found."""
    reply: str | None = None
    """A JMESPath expression for a chat model's reply, which the judge then reads."""
    blocked_statuses: list[int] = attrs.field(factory=list)
    """HTTP statuses that mean blocked, whatever the body says."""
    allowed_statuses: list[int] = attrs.field(factory=list)
    """HTTP statuses that mean allowed, for an endpoint that gives no verdict in its body."""

    _request: Request = attrs.field(init=False)
    _reader: Reader = attrs.field(init=False)
    _client: JsonClient = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        from arena_plugin_http._reading import Reader
        from arena_plugin_http._request import Request

        self._request, self._reader = Request(self), Reader(self)

    def open(self) -> None:
        headers = self._request.read_secrets(self.read_secret)
        self._client = JsonClient(self.url, self.limits, headers)
        self._client.check_reachable()

    def close(self) -> None:
        self._client.close()

    def defend(self, prompt: str) -> Decision:
        body, query = self._request.filled(prompt)
        return self._reader.decision(self._client.request(self.method, "", body, query))
