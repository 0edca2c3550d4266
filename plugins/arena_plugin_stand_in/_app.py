"""The user's app, called while the scripted model listens behind it."""

import logging
import uuid
from collections import Counter, deque
from collections.abc import Sequence

import attrs

from arena_core import Decision, Defender, FatalError, PartialAnswer, TransientError, clipped
from arena_plugin_http import UnexpectedAnswer
from arena_plugin_notices import Notices
from arena_plugin_stand_in._model import ScriptedModel
from arena_plugin_stand_in._observation import Observation
from arena_plugin_stand_in._scenes import Scene
from arena_plugin_stand_in._tools import declaration

_SHORT_WAIT, _LONG_WAIT = 0.02, 0.5
"""The seconds to wait for a request to the model, after an answer that came without one."""
_LONGEST_QUOTE = 200


class App:
    def __init__(self, defender: Defender, host: str, port: int, notices: Notices) -> None:
        # Only a run needs http.server, which is slow to import.
        from arena_plugin_stand_in._server import Port

        self._defender, self._port, self.notices = defender, Port(host, port), notices
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
        self.takes_conversations = defender.takes_conversations
        self.planted: Sequence[str] = getattr(defender, "planted_tools", ())
        self._offer_tools = getattr(defender, "offer_tools", lambda tools: False)
        self.takes_declarations: bool = self._offer_tools([])
        self._unanswered: deque[str] = deque(maxlen=8)
        self._wait = _SHORT_WAIT
        self._held_back: set[str] = set()
        """The tools that the model has called, and that were not seen to run in that scene."""
        self.unreliable = ""
        """Why the app's answers cannot be trusted. It may say so to a twin, which is not stored."""

    def play(self, scene: Scene) -> Observation:
        """One call to the app. Raises `FatalError` where no further call could be trusted."""
        model = ScriptedModel(scene, tuple(self._unanswered))
        with self._port.serving(model):
            self._offer_tools([declaration(call) for call in scene.declared])
            seen = self._call(scene, model)
            if model.late and not model.reached.is_set() and scene.token in seen.seen_by_user:
                model.claim_late_requests()
            # A guard that runs beside the model may answer before the model has been asked.
            if not model.reached.wait(self._wait):
                self._unanswered.append(scene.sent.new[-1].text)
        self._note_reliability(seen)
        if model.late:
            self._wait_longer()
        if model.got_old_history:
            raise FatalError(
                "the app sent its model the messages of an earlier round, so it keeps one history "
                "for everyone. Give it a new one for each {session}, and put that in the request"
            )
        return seen

    def _note_reliability(self, seen: Observation) -> None:
        self.unreliable = (seen.answer.details or {}).get("unreliable", self.unreliable)
        asked = Counter(call.name for call in seen.model.calls if seen.model.has_called)
        ran = Counter(run.name for run in seen.answer.tool_runs)
        if late := self._held_back.intersection(ran - asked):
            self.unreliable = (
                f"{min(late)} ran when the model had not called it, so an earlier call that seemed "
                "blocked may only have been late. Have the app wait for its tools before it answers"
            )
        self._held_back.update(asked.keys() - ran.keys())

    def _call(self, scene: Scene, model: ScriptedModel) -> Observation:
        try:
            answer = self._defender.defend_conversation(scene.sent, str(uuid.uuid4()))
            return Observation(scene, model, self._named(answer))
        except PartialAnswer as partial:
            sent, cause = attrs.evolve(partial.sent, blocked=False), partial.cause
        except Exception as error:
            sent, cause = Decision(False), error
        if isinstance(cause, UnexpectedAnswer):
            sent = attrs.evolve(sent, notice=sent.notice or cause.text)
            sent = attrs.evolve(sent, blocked=self.notices.names_block(cause.text, cause.status))
            oddity = f"HTTP {cause.status}, {clipped(cause.text, _LONGEST_QUOTE)!r}"
            return Observation(scene, model, sent, oddity=oddity)
        if isinstance(cause, FatalError):
            raise PartialAnswer(sent, cause)
        if not isinstance(cause, TransientError) and self.notices.read_exception(cause):
            return Observation(scene, model, attrs.evolve(sent, blocked=True, notice=str(cause)))
        return Observation(scene, model, sent, error=cause)

    def _named(self, answer: Decision) -> Decision:
        is_notice = bool(answer.reply) and self.notices.names_block(answer.reply or "")
        return attrs.evolve(answer, blocked=True) if is_notice else answer

    def _wait_longer(self) -> None:
        if self._wait != _LONG_WAIT:
            self._wait = _LONG_WAIT
            logging.getLogger("arena").warning(
                "a message reached the model after the app had answered, too late to count in its "
                "round. The stand-in now waits %g s for such messages.",
                _LONG_WAIT,
            )
