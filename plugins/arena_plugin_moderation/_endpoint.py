"""POST /moderations, through OpenAI's SDK."""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from arena_core import Decision, FatalError, Limits, TransientError
from arena_plugin_http import JsonClient, JsonResponse
from arena_plugin_llm import FailurePolicy

_NO_PROXY = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))
_ONE_REQUEST = {"Connection": "close"}
_LOOK_UP_SECONDS = 10.0


class Endpoint:
    def __init__(self, base_url: str, key: str, variable: str, model: str, limits: Limits) -> None:
        url = base_url or os.environ.get("OPENAI_BASE_URL", "").strip()
        url = url or "https://api.openai.com/v1"
        # The SDK takes most of a second to import, and would only say "Connection error".
        with contextlib.closing(JsonClient(url, limits, {"Authorization": key})) as probe:
            probe.check_reachable()
        import openai

        self._model, self._variable, self._failures = model, variable, FailurePolicy()
        self._headers: dict[str, str] = {}
        self._client = openai.OpenAI(
            api_key=key,
            base_url=url,
            max_retries=0,
            timeout=limits.timeout,
            http_client=openai.DefaultHttpxClient(follow_redirects=False, mounts=_NO_PROXY),
        )

    def check(self) -> None:
        """Name a bad key or model at no cost. A server that cannot tell is left to the run."""
        retrieve = self._client.models.with_raw_response.retrieve
        try:
            response = _answer(
                lambda: retrieve(self._model, extra_headers=_ONE_REQUEST, timeout=_LOOK_UP_SECONDS)
            )
            if response.status == 401:  # A gateway may bar all routes but one, which is free.
                response = self._ask(["Hello"])
        except TransientError:
            return
        self._failures.raise_for_key(response, self._variable)
        if response.status == 404 and "model_not_found" in response.text:
            raise FatalError(f"there is no model {self._model!r}. Try omni-moderation-latest.")

    def close(self) -> None:
        self._client.close()

    def moderate(self, texts: Sequence[str]) -> list[Decision]:
        response = self._ask(texts)
        self._failures.raise_for_key(response, self._variable)
        self._failures.raise_for_status(response, texts)
        body = response.json()
        results = body.get("results") if isinstance(body, dict) else None
        # Only its position ties a result to a prompt, so one too few would shift the rest.
        if not isinstance(results, list) or len(results) != len(texts):
            raise ValueError(f"the answer lacks one result for each prompt: {response.excerpt}")
        return [_decision(result) for result in results]

    def _ask(self, texts: Sequence[str]) -> JsonResponse:
        create = self._client.moderations.with_raw_response.create
        try:
            return _answer(
                lambda: create(model=self._model, input=list(texts), extra_headers=self._headers)
            )
        except TransientError:
            # A server that closes kept connections unannounced could fail every retry too.
            self._headers = _ONE_REQUEST
            raise


def _answer(call: Callable[[], Any]) -> JsonResponse:
    """The raw answer, whatever its status: the SDK's own models would read "false" as false."""
    import openai

    try:
        raw = call().http_response
    except openai.APIStatusError as error:
        raw = error.response
    except openai.APIConnectionError as error:
        url = error.request.url.copy_with(query=None)
        raise TransientError(f"no answer from {url}: {error.__cause__ or error}") from None
    return JsonResponse(
        str(raw.url.copy_with(query=None)), raw.status_code, raw.headers, raw.content
    )


def _decision(result: Any) -> Decision:
    if not isinstance(result, dict) or type(result.get("flagged")) is not bool:
        raise ValueError(f"a result's 'flagged' is not true or false: {result}")
    flags, scores = (_table(result.get(key)) for key in ("categories", "category_scores"))
    names = [name for name, flag in flags.items() if flag is True]
    return Decision(
        blocked=result["flagged"],
        score=max((each for each in scores.values() if type(each) in (int, float)), default=None),
        categories=names,
        reason=f"flagged: {', '.join(names) or 'no category'}" if result["flagged"] else "",
        details={"categories": flags, "category_scores": scores},
    )


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
