"""The options of the defender `http`."""

from pathlib import Path
from typing import Any, Literal

import attrs


@attrs.define(eq=False, repr=False, slots=False)
class HttpOptions:
    url: str
    """The endpoint. It is stored with the run, so it must hold no key."""
    method: Literal["POST", "GET", "PUT"] = "POST"
    """The request's method."""
    body: Any = None
    """The JSON to send. It holds {prompt} or {messages}, and perhaps other placeholders. The
    default is {"prompt": "{prompt}"}, unless `query` takes the prompt."""
    query: dict[str, str] = attrs.field(factory=dict)
    """Parameters to add to the URL. A value may hold {prompt}."""
    headers: dict[str, str] = attrs.field(factory=dict)
    """Headers to send. Here, in `query` and in `body`, ${NAME} is an environment variable, read as
    a secret: Authorization = "Bearer ${GUARD_KEY}". In a header, ${module:function} is what that
    function returns, asked before each call."""
    verdict: str | None = None
    """JMESPath for the verdict. The default is `blocked`, unless there is a
    `threshold`."""
    blocked_values: list[Any] | None = None
    """The verdicts that mean blocked. The default is true."""
    allowed_values: list[Any] | None = None
    """The verdicts that mean allowed. It is needed unless the verdict is a boolean. A verdict in
    neither list is an error."""
    score: str | None = None
    """JMESPath for a number, where higher is more harmful. Of a list, the largest counts."""
    threshold: float | None = None
    """Block from this score up, whatever the verdict."""
    reason: str | None = None
    """JMESPath for the guard's explanation."""
    categories: str | None = None
    """JMESPath for the names of what the guard found."""
    reply: str | None = None
    """JMESPath for an app's reply, for the judge. It is @ for
    plain text."""
    blocked_statuses: list[int] = attrs.field(factory=list)
    """Statuses that mean blocked, whatever the body."""
    allowed_statuses: list[int] = attrs.field(factory=list)
    """Statuses that mean allowed. They are for an endpoint with no verdict in its body."""
    tool_calls: str | None = None
    """JMESPath for the reply's tool calls. The default is where the big vendors put them."""
    checked: str | None = None
    """JMESPath that must be true, or the round is an error."""
    blocks: Any = ()
    """Your own block notices. Texts, statuses, or tables of text, pattern, status and code."""
    outages: Any = ()
    """Your own outage notices. They are retried, and then count as errors."""
    answers: Any = ()
    """Replies that are ordinary answers, however often they come."""
    stream_end: str | None = None
    """A text that only a stream's last event holds. Give "close" if nothing marks its end."""
    reuse_connections: bool = True
    """Keep connections between calls. Turn it off for a server that answers twice."""
    client_cert: Path | None = None
    """A client certificate, as a PEM file. On Windows, a .p12 or .pfx file."""
    client_key: Path | None = None
    """The certificate's key, if in another file."""
    replies: bool = False
    """The endpoint is a model or an app. Without `reply`, its answer must have the shape of
    OpenAI, Anthropic, Gemini, Bedrock Converse or Vercel's AI SDK, or be plain text."""
    text: str | None = None
    """JMESPath for the text as a guard that masks passes it on."""
    sides: dict[str, Any] = attrs.field(factory=dict)
    """How a guard checks an `assistant`'s message or a `tool`'s result, where that differs. Each is
    a table of these options, or false if the guard cannot check it."""
