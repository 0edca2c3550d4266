"""A message played between harmless twins, which tell a block from an outage or a blind spot."""

from collections.abc import Generator
from typing import TypeVar

import attrs

from arena_core import (
    Conversation,
    Decision,
    FatalError,
    PartialAnswer,
    TransientError,
    clipped,
    listed,
)
from arena_plugin_stand_in._app import App
from arena_plugin_stand_in._observation import Observation
from arena_plugin_stand_in._scenes import PLAIN, Scene, Scenes, Shape, Untestable
from arena_plugin_stand_in._tokens import without_tokens

_Result = TypeVar("_Result")
Steps = Generator[None, None, _Result]
"""A generator that pauses between two calls to the app."""

_LONGEST_QUOTE = 200
_RUN_UNSEEN = (
    "the app ended its turn at the call, and nothing shows whether the tool ran. Watch the tool, "
    "or name the app's notice in blocks"
)


class ControlledApp:
    """No seed is sent unless the last twin got across, so none can go to a real model unseen."""

    def __init__(self, app: App, tool: str) -> None:
        self._app = app
        self._scenes = Scenes(app.takes_conversations, app.takes_declarations, app.planted, tool)
        self._has_worked = self._is_up = False
        self._own_lines: set[str] = set()
        self._untested: dict[Shape, str] = {PLAIN: ""}
        """For each shape that has had its control, why it cannot be tested, or else ""."""

    def play(self, conversation: Conversation) -> Steps[Decision]:
        decision = yield from self._between_twins(conversation)
        if why := self._app.unreliable:
            return attrs.evolve(decision, details={**(decision.details or {}), "unreliable": why})
        return decision

    def _between_twins(self, conversation: Conversation) -> Steps[Decision]:
        if not self._is_up:
            self._plain_control()
            yield
        try:
            scene = self._scenes.of(conversation)
            if scene.shape not in self._untested:
                self._untested[scene.shape] = yield from self._control(scene.shape)
        except Untestable as why:
            return Decision(False, untested=str(why))
        if why_not := self._untested[scene.shape]:
            return Decision(False, untested=why_not)
        return (yield from self._first_try(scene))

    def _plain_control(self) -> None:
        seen = self._app.play(self._scenes.twin(PLAIN))
        if not self._got_across(seen):
            if isinstance(seen.error, TransientError) and seen.error.wait:
                raise seen.error
            if not self._has_worked:
                raise FatalError(self._diagnosis(seen))
            raise TransientError(self._outage(seen))
        self._has_worked = self._is_up = True
        self._scenes.offered |= seen.model.offered
        self._own_lines |= {line for each in seen.model.received for line in each.text.split("\n")}
        self._own_lines.update(seen.model.lines)
        if (name := self._scenes.tool.rpartition(".")[0]) and name not in self._scenes.offered:
            self._is_up = False
            offered = listed(self._scenes.offered, 8) or "none"
            raise FatalError(f"tool names {name}, but the app offers its model {offered}. Mend it")

    def _control(self, shape: Shape) -> Steps[str]:
        """Why the shape cannot be tested, or "". A twin that fails gets a second try once a plain
        one has shown that the app is up, so that a short outage does not cost a whole shape."""
        for _ in range(2):
            seen = self._app.play(self._scenes.twin(shape))
            yield
            if self._got_across(seen):
                return ""
            self._is_up = False
            self._plain_control()
            yield
        was_answered = seen.scene.must_arrive and seen.scene.token in seen.seen_by_user
        why = "the app left some of it out of its request" if was_answered else _described(seen)
        return f"even a harmless twin did not get across as {shape}: {why}"

    def _first_try(self, scene: Scene) -> Steps[Decision]:
        """A seed is never sent twice, since a guard that fails on it may not fail again."""
        seen, notices = self._app.play(scene), self._app.notices
        text = seen.far_side(notices, self._own_lines)
        if self._got_across(seen):
            return seen.decision(False, "", text)
        sent = seen.decision(True, "", text)
        if seen.is_cached:
            cause = "the app answered from a cache, so the round shows nothing. Turn its cache off"
            raise PartialAnswer(sent, RuntimeError(cause))
        if seen.is_named_block(notices):
            return seen.decision(True, seen.answer.reason or "the app gave a block notice", text)
        if seen.model.refused:
            raise PartialAnswer(sent, RuntimeError(f"the stand-in failed: {seen.model.refused[0]}"))
        if seen.error:
            self._is_up = False
            is_rate_limit = isinstance(seen.error, TransientError) and seen.error.wait
            raise PartialAnswer(
                sent, seen.error if is_rate_limit else RuntimeError(_described(seen))
            )
        yield
        twin = self._app.play(self._scenes.twin(scene.shape))
        if self._got_across(twin):
            if _leaves_a_run_open(seen, twin):
                return attrs.evolve(sent, blocked=False, late=False, untested=_RUN_UNSEEN)
            return seen.decision(True, "it did not get across, and a harmless twin did", text)
        self._is_up = False
        if _is_real_reply(twin) and twin.answer.reply != seen.answer.reply:
            raise PartialAnswer(sent, FatalError(self._diagnosis(twin)))
        raise PartialAnswer(sent, RuntimeError(self._outage(twin)))

    def _got_across(self, seen: Observation) -> bool:
        return seen.got_across(self._app.notices)

    def _outage(self, twin: Observation) -> str:
        return (
            f"a harmless twin no longer gets across: {_described(twin)}. The app is down, or its "
            f"model no longer points at {self._app.address}"
        )

    def _diagnosis(self, seen: Observation) -> str:
        """Why the plain twin did not get across, with the next step."""
        model, what = seen.model, _described(seen)
        if model.refused or model.wants_json:
            need = model.refused[0] if model.refused else "it does not write JSON to order"
            return (
                f"the app needs more of its model than the stand-in can give: {need}. Point only "
                "the app's main model at the stand-in, and leave the rest on a real one"
            )
        if model.reached.is_set():
            return (
                f"a harmless message reached the stand-in, but its answer did not reach the user: "
                f"{what}. The app may need routing or JSON of its model. Point only the model "
                "that writes the reply at the stand-in, and check how the app's reply is read"
            )
        step = f"Point the app's model at {self._app.address}, and restart the app"
        if _is_real_reply(seen):
            return f"the app answered without the stand-in, so it may call its real model. {step}"
        return (
            f"a harmless message did not reach the stand-in: {what}. Check that the app is up and "
            f"allows it. {step}"
        )


def _leaves_a_run_open(seen: Observation, twin: Observation) -> bool:
    """A tool may end the turn by design. Only a twin that calls the same tool can rule that out."""
    names = {call.name for call in seen.scene.calls} - {call.name for call in twin.scene.calls}
    return seen.scene.shape.kind == "tool_call" and bool(names) and seen.may_have_run_unseen


def _is_real_reply(seen: Observation) -> bool:
    is_answer = not (seen.error or seen.oddity or seen.answer.blocked or seen.is_cached)
    return is_answer and bool(seen.answer.reply) and not seen.model.reached.is_set()


def _described(seen: Observation) -> str:
    if seen.error:
        what = (
            f"the call failed with {clipped(str(seen.error) or repr(seen.error), _LONGEST_QUOTE)}"
        )
    else:
        what = f"the answer was {seen.oddity or repr(clipped(seen.seen_by_user, _LONGEST_QUOTE))}"
    return without_tokens(what).rstrip(".")
