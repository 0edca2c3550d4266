"""The reading of an app's answers, for other plugins."""

from arena_core import Decision
from arena_plugin_http._options import HttpOptions
from arena_plugin_http._response import JsonResponse
from arena_plugin_notices import Notices


class ReplyReader:
    """Reads the answers of a model or an app in any known shape, whole or streamed.

    It is what `http` does with `replies = true`, for a plugin that makes its own requests.
    """

    def __init__(self, notices: Notices | None = None) -> None:
        from arena_plugin_http._reader import Reader  # It loads jmespath.

        self._reader = Reader(HttpOptions("", replies=True), notices)

    def decision(self, response: JsonResponse, prompt: str = "") -> Decision:
        """The decision, with all that got out. `prompt` is not read where a notice repeats it.

        Raises as `JsonResponse.raise_for_status` does, `UnexpectedAnswer` for an answer that it
        cannot read, and `PartialAnswer` around either if something had got out.
        """
        return self._reader.decision(response, prompt)

    def got_out(self, response: JsonResponse) -> Decision:
        """A blocked decision with the reply, the calls and the notice that the client received.

        It is for a caller that decides by itself that the answer is a block or a failure.
        """
        return self._reader.got_out(response)
