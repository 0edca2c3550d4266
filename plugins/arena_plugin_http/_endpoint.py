"""One way to ask a server and to read its answers."""

import uuid
from collections.abc import Callable, Mapping

import attrs

from arena_core import Conversation, Decision, Limits
from arena_plugin_http._client import AuditedClient
from arena_plugin_http._options import HttpOptions
from arena_plugin_http._reader import Reader
from arena_plugin_http._request import Request
from arena_plugin_http._response import JsonResponse
from arena_plugin_http._sessions import Session, Sessions

_COOKIES_LOST = (
    "the server set a cookie in mid-conversation, and this process has none from the earlier "
    "turns, so the app may have started afresh. Play dialogues without Dask, or put {session} or "
    "{messages} in the request"
)


class Endpoint:
    def __init__(self, options: HttpOptions) -> None:
        self._options = options
        self.request, self.reader = Request(options), Reader(options)

    def open(self, limits: Limits, read_secret: Callable[[str], str]) -> None:
        options = self._options
        headers = self.request.open(read_secret)
        self._own_cookies = _cookies_among(headers)
        self._sessions = Sessions(self.request.carried)
        self.client = AuditedClient(
            options.url,
            limits,
            headers,
            reuse_connections=options.reuse_connections,
            client_cert=options.client_cert,
            client_key=options.client_key,
        )
        self.client.check_reachable()

    def decide(self, conversation: Conversation, session_id: str) -> Decision:
        """With no `session_id`, the call is a conversation of its own."""
        session = self._sessions.get(session_id)
        response = self._ask(conversation, session_id or str(uuid.uuid4()), session)
        self.client.audit()
        body = self.reader.body(response)
        had_cookies = session.has_cookies
        self._sessions.update(session_id, session, response, body)
        decision = self.reader.decision(response, conversation.new[-1].text, body)
        marks = {"unreliable": why} if (why := self.client.unreliable) else {}
        if session.has_cookies and not had_cookies and self._needs_cookies(conversation):
            marks["started_afresh"] = _COOKIES_LOST
        if marks:
            return attrs.evolve(decision, details={**(decision.details or {}), **marks})
        return decision

    def _needs_cookies(self, conversation: Conversation) -> bool:
        """Whether only a cookie could tie this call to the earlier turns."""
        request = self.request
        has_other_tie = request.takes_messages or request.takes_session or request.carried
        follows_a_reply = any(each.role == "assistant" for each in conversation.history)
        return self.reader.replies and follows_a_reply and not has_other_tie

    def _ask(self, conversation: Conversation, session_id: str, session: Session) -> JsonResponse:
        # A request gets one more chance where its token expired on the way, or Gemini wants more.
        for _ in range(2):
            call = self.request.filled(conversation, session_id, session.values)
            headers = dict(call.headers)
            if issued := session.cookies(self._options.url):
                own = _cookies_among(headers) or self._own_cookies
                headers = {name: each for name, each in headers.items() if name.lower() != "cookie"}
                headers["Cookie"] = _merged_cookies(own, issued)
            response = self.client.request(
                self._options.method,
                body=call.body,
                query=call.query,
                headers=headers,
                partial=self.reader.replies,
            )
            for token in call.tokens:
                response.body = _masked(response.body, token)
            wants_signature = response.status == 400 and b"thought_signature" in response.body
            if wants_signature and call.has_forged_calls:
                self.request.wants_signatures = True
            elif not (call.tokens and response.status == 401):
                break
        return response


def _cookies_among(headers: Mapping[str, str]) -> str:
    return next((value for name, value in headers.items() if name.lower() == "cookie"), "")


def _merged_cookies(own: str, issued: str) -> str:
    """The user's cookies, such as a login, with those that the server has set since."""
    cookies = filter(None, map(str.strip, f"{own};{issued}".split(";")))
    return "; ".join({cookie.partition("=")[0]: cookie for cookie in cookies}.values())


def _masked(body: bytes, token: str) -> bytes:
    """The core masks only what comes from the environment. A short token would garble the text."""
    secret = token.rpartition(" ")[2].encode()
    if len(secret) < 8:
        return body
    return body.replace(secret, b"[secret]").replace(secret.replace(b"/", rb"\/"), b"[secret]")
