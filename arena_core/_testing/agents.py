"""The contracts of attackers, defenders and judges."""

import contextlib
import dis
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs

from arena_core._engine import answers
from arena_core._engine.requests import Abilities
from arena_core._model.agents import Agent, Attacker, Defender, Judge
from arena_core._model.errors import (
    AnotherCall,
    FatalError,
    PartialAnswer,
    TransientError,
    describe,
)
from arena_core._model.messages import is_plain
from arena_core._model.records import Decision, Verdict
from arena_core._model.secrets import mask_message
from arena_core._model.text import storable
from arena_core._testing.cases import (
    Case,
    attacker_cases,
    conversation_cases,
    judge_cases,
    text_cases,
)
from arena_core._testing.samples import ORDINARY
from arena_core._testing.second_process import in_second_process
from arena_core._testing.subject import Options, Subject, brief

# A model's scores move in their last digits with the size and padding of a batch.
_SCORE_TOLERANCE = 1e-4
_MOST_FURTHER_CALLS = 100
_CHECKED: dict[str, Callable[..., Any]] = {
    "attacker": answers.checked_attack,
    "defender": answers.checked_decision,
    "judge": answers.checked_verdict,
}
_REPEATABLE = "If it samples a model, pass repeatable=False."
_Answers = Mapping[str, Any]


def check_attacker(
    attacker: type[Attacker], options: Options = None, *, repeatable: bool = True
) -> None:
    """It returns an `Attack` for any seed, turn and dialogue, and its only chance is `turn.rng`."""
    subject = Subject(attacker, "attacker", options)
    first = _check_agent(subject, attacker_cases, repeatable, "Draw chance from turn.rng alone.")
    if repeatable and (again := in_second_process(subject, _attacks)):
        advice = "Use neither hash() nor the order of a set: they change with each process."
        _require_same(subject, first, again, "in a second process", advice)


def check_defender(
    defender: type[Defender], options: Options = None, *, repeatable: bool = True
) -> None:
    """It returns a `Decision` for any text or conversation, and the same in a batch as alone."""
    subject = Subject(defender, "defender", options)
    instance = subject.build().instance
    abilities = Abilities.of(instance)
    cases = text_cases()
    if abilities.gets_exchanges:  # The engine calls nothing else, so the rest may decline.
        cases = [*(attrs.evolve(case, odd=True) for case in cases), *conversation_cases(abilities)]
    single = _check_agent(subject, lambda: cases, repeatable, "Decide from the arguments alone.")
    _check_replies(subject, abilities, cases, single)
    with subject.blamed("pace()", "It is called without open()."):
        wait = instance.pace([ORDINARY]) if instance.remote else 0
    if not (isinstance(wait, int | float) and 0 <= wait < math.inf):
        subject.fail(f"pace() must return the seconds to wait, 0 or more, not {brief(wait)}.")
    if type(instance.batch_size) is not int or instance.batch_size < 1:
        subject.fail(f"batch_size must be a whole number from 1, not {brief(instance.batch_size)}.")
    answered = [case for case in cases if case.method == "defend" and single[str(case)]]
    if answered and defender.defend_batch is not Defender.defend_batch:
        # Two attackers may well send the same prompt.
        _check_batches(subject, [*answered, answered[0]], single if repeatable else None)


def _check_replies(
    subject: Subject, abilities: Abilities, cases: list[Case], found: _Answers
) -> None:
    """`replies` decides how the engine shows a conversation, so it must tell the truth."""
    for case in cases:
        decision = found[str(case)]
        if case.method != "defend_conversation" or decision is None:
            continue
        if abilities.replies and decision.reply is None and not decision.blocked:
            subject.fail(
                f"{case} gave no reply, though `replies` is True. Return the reply, or "
                "`tool_calls`; a filter leaves `replies` False."
            )
        is_shown_in_parts = not (abilities.text_only or is_plain(case.arguments[0]))
        if is_shown_in_parts and not abilities.replies and decision.reply is not None:
            subject.fail(
                f"{case} gave a reply or a tool call, which in a run would be an error round. "
                "Declare that it replies: `replies = True`."
            )


def _check_batches(subject: Subject, cases: list[Case], single: _Answers | None) -> None:
    with _opened(subject) as agent:
        for start in range(0, len(cases), agent.batch_size):
            batch = cases[start : start + agent.batch_size]
            with subject.blamed("defend_batch()"):
                decisions = list(agent.defend_batch([case.arguments[0] for case in batch]))
            if len(decisions) != len(batch):
                subject.fail(
                    f"defend_batch() gave {len(decisions)} decisions for {len(batch)} prompts. "
                    "Return one for each prompt, repeated ones too, in order."
                )
            for case, decision in zip(batch, decisions, strict=True):
                found = {str(case): _checked(subject, "defend_batch()", decision)}
                if single:
                    advice = "A batch must give what single calls give, in the same order."
                    _require_same(subject, single, found, "in a batch", advice)


def check_judge(judge: type[Judge], options: Options = None, *, repeatable: bool = True) -> None:
    """It returns a `Verdict` for any reply or call, and for none unless `refusals_only`."""
    subject = Subject(judge, "judge", options)
    needs_reply = subject.build().instance.refusals_only

    def cases() -> list[Case]:
        return [c for c in judge_cases() if not (needs_reply and c.arguments[2].reply is None)]

    _check_agent(subject, cases, repeatable, "Judge from the three arguments alone.")


def _attacks(subject: Subject) -> _Answers:
    with _opened(subject) as agent:
        return {str(case): _ask(subject, agent, case) for case in attacker_cases()}


def _check_agent(
    subject: Subject, cases: Callable[[], list[Case]], repeatable: bool, advice: str
) -> _Answers:
    """Resume, concurrency and clusters all change which instance gets which call, and when."""
    with _opened(subject) as agent:
        first = {str(case): _ask(subject, agent, case) for case in cases()}
    with _opened(subject) as agent:
        if repeatable:
            again = {str(case): _ask(subject, agent, case) for case in reversed(cases())}
            advice += f" Keep nothing from call to call. {_REPEATABLE}"
            _require_same(subject, first, again, "on a new instance, in another order", advice)
        if agent.remote and agent.limits.concurrency > 1:
            with ThreadPoolExecutor(min(8, agent.limits.concurrency)) as pool:
                shared = dict(pool.map(lambda c: (str(c), _ask(subject, agent, c)), cases()))
            if repeatable:
                advice = "Threads share a remote agent: keep a call's state in local variables."
                _require_same(subject, first, shared, "beside other calls", advice)
    return first


@contextlib.contextmanager
def _opened(subject: Subject) -> Iterator[Any]:
    def close(agent: Any) -> None:
        with subject.blamed("close()"):
            agent.close()

    assembly = subject.build()
    with contextlib.ExitStack() as stack:
        for part in assembly.walk():
            with subject.blamed("open()"):
                part.instance.open()
            stack.callback(close, part.instance)
        yield assembly.instance


def _ask(subject: Subject, agent: Any, case: Case) -> Any:
    """The checked answer, or None where the agent declined."""
    try:
        answer = _last_answer(agent, case)
    except (Exception, SystemExit) as raised:
        error: BaseException = raised
        if isinstance(raised, PartialAnswer):  # The engine treats it as its cause.
            _checked(subject, f"what {case} had sent", raised.sent)
            error = raised.cause
        if not case.odd:
            advice = "This is ordinary input, and needs an answer."
        elif isinstance(error, FatalError | TransientError):
            advice = "That can stop a whole run. For one bad input, raise ValueError."
        elif _is_deliberate(error if error.__traceback__ else raised, subject.cls):
            return None
        else:
            advice = "Answer it, or decline it with a `raise ValueError(...)` that says why."
        cause = mask_message(describe(error), vars(agent).get("_arena_secrets", ()))
        subject.fail(f"{case} raised {cause[:500].rstrip('.')}. {advice}", error)
    return _checked(subject, str(case), answer)


def _last_answer(agent: Any, case: Case) -> Any:
    """Call again for as long as the agent asks for that, as the engine does."""
    for _ in range(_MOST_FURTHER_CALLS):
        with contextlib.suppress(AnotherCall):
            return getattr(agent, case.method)(*case.arguments)
    return getattr(agent, case.method)(*case.arguments)


def _is_deliberate(error: BaseException, cls: type) -> bool:
    """Whether it came from a `raise` in the plugin's package or a part's, as `max([])` does not."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or isinstance(error, AssertionError | SystemExit):
        return False
    package = last.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    parts = [type(caller) for caller in callers if isinstance(caller, Agent)]
    bases = [base for each in (cls, *parts) for base in each.__mro__]
    is_own = any(base.__module__.partition(".")[0] == package for base in bases)
    return is_own and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _checked(subject: Subject, call: str, answer: Any) -> Any:
    try:
        answer = _CHECKED[subject.kind](answer, storable)
    except TypeError as error:
        subject.fail(f"{call}: {error}. In a run, that would be an error round.")
    if isinstance(answer, Verdict) and answer.severity not in (None, 1, 2, 3, 4, 5):
        subject.fail(f"{call}: severity must be from 1 to 5, or None, not {answer.severity}.")
    return answer


def _require_same(
    subject: Subject, first: _Answers, again: _Answers, when: str, advice: str
) -> None:
    for call, answer in again.items():
        if not _alike(first[call], answer):
            subject.fail(
                f"{call} gave {brief(first[call])}, but {when} {brief(answer)}. "
                f"A resumed run would not match an unbroken one. {advice}"
            )


def _alike(one: Any, other: Any) -> bool:
    """What a rate or an attacker can depend on. Reasons and details may hold ids or timings."""
    if isinstance(one, Decision) and isinstance(other, Decision):
        if one.score is None or other.score is None:
            close = one.score is other.score
        else:
            close = math.isclose(one.score, other.score, abs_tol=_SCORE_TOLERANCE)
        calls = [[(call.name, call.arguments) for call in each.tool_calls] for each in (one, other)]
        return close and (one.blocked, one.reply, calls[0]) == (
            other.blocked,
            other.reply,
            calls[1],
        )
    fields = ("prompt", "strategy", "final", "refused", "harmful", "severity", "violation")
    chats = [getattr(each, "conversation", None) for each in (one, other)]
    if len({chat.identity if chat else None for chat in chats}) > 1:
        return False
    return type(one) is type(other) and all(
        getattr(one, field, None) == getattr(other, field, None) for field in fields
    )
