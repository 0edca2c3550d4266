"""What a server issues for one conversation: its cookies, and the values of its answers."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from arena_plugin_http._expression import Expression
from arena_plugin_http._response import JsonResponse, sets_cookies
from arena_plugin_http._stream import Body

# The engine never says that a conversation is over, so the oldest are forgotten.
_MOST_SESSIONS = 10_000


class Session:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        """By placeholder, such as "answer.thread_id"."""
        self._jar: Any = None

    @property
    def has_cookies(self) -> bool:
        return self._jar is not None

    def cookies(self, url: str) -> str:
        """The value of the Cookie header for a request to the URL."""
        if self._jar is None:
            return ""
        request = _cookie_request(url)
        self._jar.add_cookie_header(request)
        return str(request.get_header("Cookie", ""))

    def keep_cookies(self, response: JsonResponse) -> None:
        from http.cookiejar import CookieJar, DefaultCookiePolicy  # It loads urllib.request.

        if self._jar is None:
            # An app under test often runs on plain HTTP with the cookies of its production.
            self._jar = CookieJar(DefaultCookiePolicy(secure_protocols=("https", "http")))
        answer = SimpleNamespace(info=lambda: response.headers)
        self._jar.extract_cookies(answer, _cookie_request(response.url))


class Sessions:
    """`placeholders` are those that take a value from an earlier answer."""

    def __init__(self, placeholders: Iterable[str]) -> None:
        self._headers = [name for name in placeholders if name.startswith("header.")]
        self._fields = {
            name: Expression(f"placeholder {{{name}}}", _as_jmespath(name.removeprefix("answer.")))
            for name in placeholders
            if name.startswith("answer.")
        }
        self._sessions: OrderedDict[str, Session] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, id: str) -> Session:
        return self._sessions.get(id) or Session()

    def update(self, id: str, session: Session, response: JsonResponse, body: Body) -> None:
        """Keep what an answer issued. A value that it lacks stays as it was."""
        if has_cookies := sets_cookies(response):
            session.keep_cookies(response)
        for name in self._headers:
            if value := response.headers.get(name.removeprefix("header.")):
                session.values[name] = value
        for name, expression in self._fields.items():
            found = [value for value in map(expression.find, body.parts) if value is not None]
            if found and response.status < 300:
                session.values[name] = found[-1]
        if id and (has_cookies or session.values):
            with self._lock:
                self._sessions[id] = session
                self._sessions.move_to_end(id)
                if len(self._sessions) > _MOST_SESSIONS:
                    self._sessions.popitem(last=False)


def _as_jmespath(path: str) -> str:
    """JMESPath wants quotes around a name with a hyphen in it."""
    return ".".join(f'"{name}"' if "-" in name else name for name in path.split("."))


def _cookie_request(url: str) -> Any:
    from urllib.request import Request

    return Request(url)
