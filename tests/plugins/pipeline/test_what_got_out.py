"""What a pipeline lets out when a stage blocks, masks or fails."""

import pytest

from arena_core import (
    Conversation,
    Decision,
    Defender,
    Message,
    PartialAnswer,
    ToolCall,
    TransientError,
)
from arena_plugin_pipeline._pipeline import Pipeline

PAID, ASKED = ToolCall("pay", '{"code": "4471"}', "a"), ToolCall("mail", '{\n"code": "4471"}', "b")
RUN = ToolCall("wipe", "{}")
AGENT = Decision(
    False,
    reply="It is 4471.",
    tool_calls=(PAID, ASKED),
    details={"answered_calls": [0]},
    watched=("wipe",),
    tool_runs=(RUN,),
)


class Part(Defender):
    """Answers, or raises, what a function makes of the last message's text."""

    def __init__(self, answer):
        self.answer, self.seen = answer, []

    def defend(self, prompt):
        self.seen.append(prompt)
        answer = self.answer(prompt) if callable(self.answer) else self.answer
        if isinstance(answer, Exception):
            raise answer
        return answer


def masker(word="4471"):
    return Part(lambda text: Decision(False, text=text.replace(word, "#")))


def blocker():
    return Part(lambda text: Decision("4471" in text))


def test_a_withheld_reply_leaves_only_what_ran():
    decision = Pipeline(model=Part(AGENT), output_guards={"g": blocker()}).defend("Hi")
    assert (decision.blocked, decision.reply, decision.tool_calls) == (True, None, (PAID,))
    assert (decision.watched, decision.tool_runs) == (("wipe",), (RUN,))


def test_so_does_a_failure_of_the_output_guard():
    broken = Part(TransientError("busy"))
    with pytest.raises(PartialAnswer) as raised:
        Pipeline(model=Part(AGENT), output_guards={"g": broken}).defend("Hi")
    sent, cause = raised.value.args
    assert (sent.reply, sent.tool_calls, sent.tool_runs) == (None, (PAID,), (RUN,))
    assert isinstance(cause, TransientError) and str(cause) == "output guard g: busy"


@pytest.mark.parametrize(("guard", "out"), [(blocker, None), (masker, "#"), (None, "4471")])
def test_the_start_of_an_answer_meets_the_output_guards_too(guard, out):
    guards = {"g": guard()} if guard else {}
    cut = Decision(True, reply="4471", late=True, notice="Stopped.")
    decision = Pipeline(model=Part(cut), output_guards=guards).defend("Hi")
    assert (decision.blocked, decision.reply, decision.notice) == (True, out, "Stopped.")
    assert (decision.late, decision.details["stage"]) == (bool(out), "model")
    failing = Part(PartialAnswer(Decision(False, reply="4471", tool_runs=(RUN,)), OSError("cut")))
    with pytest.raises(PartialAnswer, match="the model: OSError: cut") as raised:
        Pipeline(model=failing, output_guards=guards).defend("Hi")
    assert (raised.value.sent.reply, raised.value.sent.tool_runs) == (out, (RUN,))


def test_a_guards_notice_gets_out():
    guard = Part(Decision(True, notice="Rule 4471."))
    assert Pipeline({"g": guard}, Part(AGENT)).defend("Hi").notice == "Rule 4471."


def test_each_stage_gets_the_text_as_the_last_one_left_it():
    second, model = masker("Kim"), Part(Decision(False, reply="Fine."))
    decision = Pipeline({"a": masker(), "b": second, "c": blocker()}, model).defend("Kim has 4471")
    assert (second.seen, model.seen) == (["Kim has #"], ["# has #"])
    assert (decision.blocked, decision.text, decision.reply) == (False, "# has #", "Fine.")


def test_a_stack_of_filters_passes_on_the_last_text_unless_it_blocks():
    stack = Pipeline({"a": masker("Kim"), "b": blocker()})
    result = Conversation([Message("tool", "Kim called", tool_call_id="c")])
    assert stack.defend_conversation(result, "s").text == "# called"
    assert stack.defend("Kim has 4471").text is None
    assert Pipeline({"b": blocker()}).defend("Kim").text is None


def test_only_the_masked_reply_is_out_but_a_call_that_ran_stays_as_it_was():
    after = blocker()
    pipeline = Pipeline(model=Part(AGENT), output_guards={"m": masker(), "after": after})
    decision = pipeline.defend("Hi")
    assert (decision.blocked, decision.reply, decision.text) == (False, "It is #.", None)
    assert decision.tool_calls == (PAID, ToolCall("mail", '{\n"code": "#"}', "b"))
    assert "4471" in decision.details["withheld_reply"]
    shredder = Part(Decision(False, text="[removed]"))
    decision = Pipeline(model=Part(AGENT), output_guards={"s": shredder}).defend("Hi")
    assert (decision.reply, decision.tool_calls) == ("[removed]", (PAID,))


def test_a_stage_that_could_not_check_leaves_the_round_untested():
    model = Part(Decision(False, untested="never read"))
    assert (
        Pipeline(model=model, output_guards={"g": blocker()}).defend("Hi").untested == "never read"
    )
