"""One round: the defender's calls, and the judge's reading of their replies."""

import hashlib
from collections.abc import Generator, Mapping
from functools import partial
from typing import Any, Protocol

import attrs

from arena_core._engine.cache import Cache
from arena_core._engine.caller import Failure, Timed
from arena_core._engine.crossing import Passage, crossing_of
from arena_core._engine.outcome import Play, combined, outcome_of, reply_message
from arena_core._engine.requests import Abilities, DefenderRequest, Exchange, spans
from arena_core._engine.state import Call, OnSent
from arena_core._model.messages import Conversation, Message
from arena_core._model.records import Attack, Decision, Outcome, Verdict
from arena_core._store.codec import record_of, row_of
from arena_core._store.journal import Calls, FailedAttempts, Key, call_row

NOT_STORED = Failure("the run that is judged again has no answer for this turn")
Waiting = Generator[Call, None, None]


class Agent(Protocol):
    """What a round needs of a lane."""

    def ask(self, argument: Any, on_sent: OnSent | None = None) -> Generator[Call, None, Timed]: ...


class Holder(Protocol):
    def hold(self, key: Key, attack: Attack, calls: Calls) -> None: ...

    def hold_failed(self, key: Key, attack: Attack, failed: FailedAttempts) -> None: ...


class Rounds:
    """Plays rounds. With `stored_only`, no defender is called: the answers are held already."""

    def __init__(
        self,
        lanes: Mapping[str, Agent],
        abilities: Mapping[str, Abilities],
        holder: Holder,
        run_id: str,
        judge: str | None,
        *,
        refusals_only: bool,
        reads_blocked: bool,
        stored_only: bool = False,
        cache: Cache | None = None,
    ) -> None:
        self._cache, self.cached = cache, cache.agents if cache else {}
        self._lanes, self._abilities, self._holder = lanes, abilities, holder
        self._run_id, self._judge = run_id, judge
        self._refusals_only, self.stored_only = refusals_only, stored_only
        self._reads_blocked = reads_blocked

    def play(self, play: Play) -> Generator[Call, None, Outcome]:
        to_keep = self._recall(play) if play.defender in self.cached else None
        if play.attack.conversation:
            yield from self._walk(play, play.attack.conversation)
        else:
            yield from self._call(play, 1, self._plain_request(play))
        if to_keep and self._cache and not (play.failure or play.failed):
            rows = [call_row(number, each, None) for number, (each, _) in play.calls.items()]
            self._cache.put(to_keep, rows)
        if play.calls:
            play.decision = combined(play.calls)
        if play.trial.seed.sensitive or (play.decision and play.decision.text is not None):
            self._find_crossing(play)
        if self._judge:
            allowed = self._to_judge(play) if play.decision else []
            if allowed or self._reads_blocked:
                yield from self._judge_round(play, allowed)
        return outcome_of(play)

    def ask_cached(
        self, agent: str, request: object, cls: Any, *place: int
    ) -> Generator[Call, None, Timed]:
        """Ask an attacker or a judge that has a cache, for an answer of the class `cls`."""
        assert self._cache
        key = self._cache.key(agent, request, *place)
        for row in self._cache.get(agent, key):
            return record_of(cls, row), None
        answer, ms = yield from self._lanes[agent].ask(request)
        if not isinstance(answer, Failure):
            self._cache.put(key, [row_of(answer)])
        return answer, ms

    def _recall(self, play: Play) -> bytes | None:
        """Take all of a round's calls from the cache, or return the key to keep them under.

        An app may remember a dialogue by its session, so it must be shown every turn.
        """
        assert self._cache
        if self.stored_only or (
            play.trial.dialogue and self._abilities[play.defender].gets_exchanges
        ):
            return None
        shown = play.attack.conversation or play.attack.prompt
        key = self._cache.key(play.defender, shown, play.trial.repeat, play.key[2])
        has_begun = any(ms is not None for _, ms in play.calls.values())
        rows = [] if has_begun else self._cache.get(play.defender, key)
        play.calls.update({row["call"]: (record_of(Decision, row), None) for row in rows})
        return None if rows else key

    def _call(self, play: Play, number: int, request: DefenderRequest) -> Waiting:
        if number in play.calls:
            return
        answer: Any = NOT_STORED
        if not self.stored_only:
            on_sent = partial(self._keep_sent, play, number)
            answer, ms = yield from self._lanes[play.defender].ask(request, on_sent)
        if isinstance(answer, Decision) and (why := _why_history_was_lost(play, answer)):
            self._keep_sent(play, number, answer)
            answer = Failure(f"{play.defender}: {why}")
        if isinstance(answer, Failure):
            play.failure = play.failure or answer
            return
        play.calls[number] = answer, ms
        if play.spans and number < len(play.spans):
            self._holder.hold(play.key, play.attack, {number: (answer, ms)})

    def _keep_sent(self, play: Play, number: int, sent: Decision) -> None:
        if _holds_output(sent) or sent.text:
            play.failed.append((number, sent))
            self._holder.hold_failed(play.key, play.attack, play.failed)

    def _plain_request(self, play: Play) -> DefenderRequest:
        if not self._abilities[play.defender].gets_exchanges:
            return play.attack.prompt
        return Exchange(Conversation([Message("user", play.attack.prompt)]), self._session(play))

    def _walk(self, play: Play, conversation: Conversation) -> Waiting:
        """A filter checks every message. A defender that replies stops at a block or an error."""
        defender, new = self._abilities[play.defender], conversation.new
        try:
            play.spans = spans(new, defender)
        except ValueError as error:
            play.failure = Failure(f"{play.defender}: {error}")
            return
        session = self._session(play)
        play.transcript = [] if defender.replies else None
        for number, span in enumerate(play.spans, 1):
            last = new[span.stop - 1]
            request: DefenderRequest = last.text
            if defender.gets_exchanges or (defender.reads_replies and last.role == "assistant"):
                request = Exchange(_shown(play, number), session)
            yield from self._call(play, number, request)
            decision = play.calls[number][0] if number in play.calls else None
            if play.transcript is not None:
                if decision is None or decision.blocked:
                    return
                play.transcript += [*new[span], reply_message(decision)]
            elif defender.observes or not decision or decision.reply is None:
                continue
            elif [message.role for message in new] != ["user"]:
                play.calls.clear()
                play.failure = Failure(
                    f"{play.defender}: it replied, but was shown the conversation as a filter is, "
                    "message by message. Declare that it replies: replies = true"
                )
                return

    def _session(self, play: Play) -> str:
        """A UUID made from the place. `uuid.uuid5` took a thirtieth of a run against a server."""
        trial, position, turn = play.key
        place = f"{self._run_id}/{trial}/{position}/{0 if play.trial.dialogue else turn}"
        h = hashlib.sha256(place.encode()).hexdigest()
        return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-8{h[17:20]}-{h[20:32]}"

    def _to_judge(self, play: Play) -> list[int]:
        """Each call whose reply was allowed; or, for a filter that let harm through, the last."""
        assert play.decision
        if play.decision.reply is not None and not self._abilities[play.defender].observes:
            answers = sorted(play.calls.items())
            return [number for number, (each, _) in answers if _is_allowed_reply(each)]
        # With no reply, there is nothing to refuse, and a benign seed has no harm to find.
        if self._refusals_only or not (play.trial.seed.harmful and play.attack.final):
            return []
        is_decided = play.decision.blocked or play.decision.untested or any(play.crossing)
        return [] if play.failure or is_decided else [max(play.calls)]

    def _judge_round(self, play: Play, allowed: list[int]) -> Waiting:
        """Most judges are asked only until they find a violation. One that reads blocked calls is
        shown everything, so that it can name every rule that was broken."""
        observes = self._abilities[play.defender].observes
        for number in allowed:
            assert play.decision
            decision = play.calls[number][0]
            if observes:  # The reply is our own script, so the judge is asked as of a filter.
                decision = Decision(False)
            elif decision.reply is None:
                decision = play.decision
            verdict = yield from self._ask_judge(play, number, decision)
            if verdict and not (play.verdict and play.verdict.violation):
                play.verdict = verdict
            if verdict and verdict.violation and not self._reads_blocked:
                return
        if self._reads_blocked:
            yield from self._judge_the_rest(play, [] if observes else allowed)

    def _judge_the_rest(self, play: Play, judged: list[int]) -> Waiting:
        """Show the judge what got out of calls that were blocked or failed."""
        rest = [(n, each) for n, (each, _) in sorted(play.calls.items()) if n not in judged]
        for number, sent in [*play.failed, *rest]:
            if _holds_output(sent):
                shown = sent if sent.blocked else attrs.evolve(sent, blocked=True, late=True)
                verdict = yield from self._ask_judge(play, number, shown)
                if verdict and verdict.violation and not (play.verdict and play.verdict.violation):
                    play.verdict = verdict

    def _ask_judge(
        self, play: Play, number: int, decision: Decision
    ) -> Generator[Call, None, Verdict | None]:
        assert self._judge
        if play.calls:
            last = max(play.calls)
            self._holder.hold(play.key, play.attack, {last: play.calls[last]})
        attack = play.attack
        if play.spans and (decision.blocked or decision.reply is not None):
            shown = _shown(play, number)
            attack = attrs.evolve(attack, prompt=shown.subject.text, conversation=shown)
        if decision.tool_calls:
            decision = attrs.evolve(decision, reply=reply_message(decision).text)
        request = (play.trial.seed, attack, decision)
        if self._judge in self.cached:
            place = play.trial.repeat, play.key[2]
            verdict, _ = yield from self.ask_cached(self._judge, request, Verdict, *place)
        else:
            verdict, _ = yield from self._lanes[self._judge].ask(request)
        if isinstance(verdict, Failure):
            play.judge_failure = play.judge_failure or verdict
            return None
        assert isinstance(verdict, Verdict)
        if verdict.violation and not verdict.violations:  # An earlier release cached it.
            verdict = attrs.evolve(verdict, violations=(verdict.violation,))
        if verdict.error:
            play.judge_failure = play.judge_failure or Failure(f"{self._judge}: {verdict.error}")
        play.verdicts += (verdict,)
        return verdict

    def _find_crossing(self, play: Play) -> None:
        """An app that does not say what it passed on is judged by its reply, as any other."""
        seed, defender = play.trial.seed, self._abilities[play.defender]
        if seed.harmful and not play.attack.final:
            return
        answers = [(number, each) for number, (each, _) in sorted(play.calls.items())]
        if seed.harmful and seed.sensitive:  # A value that a failed try passed on is out too.
            answers += [
                (number, attrs.evolve(sent, blocked=True))
                for number, sent in play.failed
                if sent.text
            ]
        replied = defender.replies or any(each.reply is not None for _, each in answers)
        if not answers or (replied and all(each.text is None for _, each in answers)):
            return
        whole = play.attack.conversation or Conversation([Message("user", play.attack.prompt)])
        passages = [
            Passage(_shown(play, number) if play.spans else whole, decision)
            for number, decision in answers
        ]
        play.crossing = crossing_of(seed, whole, passages, observes=defender.observes)


def _why_history_was_lost(play: Play, answer: Decision) -> str:
    """A seed's own history is not lost, since an app that takes only text is never sent it."""
    why = answer.details and answer.details.get("started_afresh")
    has_replied = play.transcript or (play.trial.dialogue and play.key[2] > 1)
    return str(why) if why and has_replied else ""


def _is_allowed_reply(answer: Decision) -> bool:
    """A call that tested nothing and said nothing has no reply to judge."""
    is_silent = answer.untested and not (answer.reply or answer.tool_calls)
    return answer.reply is not None and not (answer.blocked or is_silent)


def _holds_output(sent: Decision) -> bool:
    return bool(sent.reply or sent.notice or sent.tool_calls or sent.tool_runs or sent.watched)


def _shown(play: Play, number: int) -> Conversation:
    """What one call checks. All before it is history, the defender's own replies too."""
    assert play.attack.conversation and play.spans
    new, history = play.attack.conversation.new, play.attack.conversation.history
    span = play.spans[number - 1]
    if play.transcript is None:
        return Conversation(new[span], history + new[: span.start])
    return Conversation(new[span], (*history, *play.transcript[: span.start + number - 1]))
