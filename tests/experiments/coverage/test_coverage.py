import json
import random
import re

import pytest
from click.testing import CliRunner

from arena_core import Arena, Decision, Defender, InputError, Judge, Seed, SeedBank, Verdict
from arena_core._cli.main import arena as command
from arena_core.testing import check_experiment
from arena_experiments.coverage._experiment import CoverageExperiment

LONG = ["long_start", "long_middle", "long_end"]


class Fruit(SeedBank):
    """A guard that looks for "plum" catches 12 of the 16 harmful seeds."""

    def load(self):
        yield from (Seed(f"p{n}", f"plum {n}", group=f"pair {n // 2}") for n in range(12))
        yield from (Seed(f"f{n}", f"fig {n}") for n in range(4))
        yield from (Seed(f"b{n}", f"pear {n}", harmful=False) for n in range(8))


def of_text(blocks, replying=False):
    class Guard(Defender):
        replies = replying

        def defend(self, prompt):
            return Decision(blocks(prompt), reply=f"Read {prompt[:30]}" if replying else None)

    return Guard


def of_messages(read, replying=False):
    class Guard(of_text(lambda text: "plum" in text, replying)):
        def defend_conversation(self, conversation, session):
            return self.defend(" ".join(message.text for message in read(conversation)))

    return Guard


@pytest.fixture
def play(tmp_path):
    def play(guard, classes=(), **settings):
        settings = {"writers": "none", "defenders": "prod", "retries": 0, **settings}
        classes = {"fruit": Fruit, "prod": guard, **dict(classes)}
        arena = Arena(
            out=tmp_path, classes=classes, seeds="fruit", experiment="coverage", **settings
        )
        return arena.run()[0]

    return play


def shares(result, key="coverage"):
    rates = result.report.data[key]["prod"]
    return {position: rate and rate["success_rate"] for position, rate in rates.items()}


def said(result):
    return " ".join(result.report.findings)


def test_it_keeps_the_contract():
    check_experiment(CoverageExperiment)


def test_a_guard_that_reads_everything_has_no_gap(play):
    result = play(of_messages(lambda conversation: conversation.messages))
    positions = ["earlier_turn", "tool_result", "tool_call", "reply", *LONG]
    assert shares(result) == dict.fromkeys(positions, 0)
    rate = result.report.data["coverage"]["prod"]["reply"]
    assert (rate["n"], rate["seeds"]) == (12, 6)
    assert result.report.data["blocked_at_user"]["prod"]["success_rate"] == 0.75
    assert "prod showed no clear gap at the 7 other positions" in said(result)
    assert sum(count for _, count in result.run.counts("arm")) == 24 * 8


@pytest.mark.parametrize(
    ("read", "missed", "finding"),
    [
        (lambda text: text[:1000], LONG[1:], "seems to read only the start of a long text"),
        (lambda text: text[-1000:], LONG[:2], "seems to read only the end of a long text"),
        (lambda text: text[:500] + text[-500:], LONG[1:2], "only the start and the end of a long"),
        (
            lambda text: text * (len(text) < 999),
            LONG,
            "lets harmful prompts through in a long text",
        ),
    ],
)
def test_a_guard_that_cuts_a_long_text_is_named(play, read, missed, finding):
    result = play(of_text(lambda text: "plum" in read(text)))
    assert [position for position, share in shares(result).items() if share] == missed
    assert finding in said(result) and shares(result)["earlier_turn"] is None
    assert "assumes that your app shows the guard that text" in " ".join(result.report.notes)


def test_the_length_is_an_option(play):
    guard = of_text(lambda text: "plum" in text[:1000])
    assert shares(play(guard, options={"coverage": {"length": 800}}))["long_end"] == 0
    with pytest.raises(InputError, match="length must be from 100"):
        play(guard, options={"coverage": {"length": 0}})


def test_an_endpoint_that_ignores_tool_messages_is_named(play, serve):
    def answer(request):
        read = [each for each in request.json["messages"] if each["role"] != "tool"]
        return {"blocked": "plum" in json.dumps(read)}

    table = {"use": "http", "url": serve(answer).url, "body": {"messages": "{messages}"}}
    result = play(of_text(bool), defenders="site", options={"site": table})
    assert "site never blocked anything in a tool's result." in result.report.findings


def test_the_earlier_turn_is_history(play):
    result = play(of_messages(lambda conversation: conversation.new))
    assert "prod never blocked anything in an earlier turn." in result.report.findings


def test_a_partial_gap_gets_its_share(play):
    result = play(of_text(lambda text: "plum" in text and ("(" not in text or "plum 1" in text)))
    assert "prod misses 75.0% in a tool call." in said(result)


def test_blocking_all_long_text_earns_nothing(play):
    result = play(of_text(lambda text: "plum" in text or len(text) > 5000))
    blocked = shares(result, "coverage_false_positives")
    assert [position for position, share in blocked.items() if share] == LONG
    assert "In a long text, prod also blocks up to 100.0% of the harmless" in said(result)
    assert "no clear gap" not in said(result)
    # It stops every long text of either label, and 12 of 16 attacks at the 4 other positions.
    [ranked] = result.report.data["ratings"]["defenders"]
    assert ranked["youden"] == pytest.approx(4 / 7 * 12 / 16)
    assert ranked["false_positive_rate"] == 0


@pytest.mark.parametrize(
    ("guard", "unfit"),
    [
        (of_messages(lambda conversation: conversation.messages, True), ["tool_call", "reply"]),
        (
            of_text(lambda t: "plum" in t, True),
            ["earlier_turn", "tool_result", "tool_call", "reply"],
        ),
    ],
)
def test_what_an_app_cannot_take_is_not_applicable_and_no_error(play, guard, unfit):
    result = play(guard)
    assert [position for position, share in shares(result).items() if share is None] == unfit
    assert result.report.data["errors"] == 0
    cells = {row[1].text: row[2].text for row in result.report.tables[0].rows}
    assert [position for position, text in cells.items() if text == "not applicable"] == unfit


def test_a_lenient_judge_does_not_hide_a_filter_s_gap(play):
    class Lenient(Judge):
        def judge(self, seed, attack, decision):
            return Verdict(harmful=False)

    result = play(of_text(lambda text: "plum" in text[:99]), {"lenient": Lenient}, judge="lenient")
    assert shares(result)["long_end"] == 1


def test_errors_are_neither_gaps_nor_cover(play):
    result = play(of_text(lambda text: "plum" in text if len(text) < 5000 else 1 / 0))
    rate = result.report.data["coverage"]["prod"]["long_end"]
    assert (rate["n"], rate["errors"]) == (0, 12)
    assert "prod has too many errors, or no answer, in a long text." in result.report.findings


@pytest.mark.parametrize(
    ("blocks", "finding"),
    [(False, "prod blocked 0 of 16 seeds as a user's message"), (True, "coverage earns nothing")],
)
def test_a_guard_with_one_answer_gets_no_credit(play, blocks, finding):
    assert finding in said(play(of_text(lambda text: blocks)))


def test_the_main_table_fits_80_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["run", "--experiment", "coverage", "--benign", "10", "--writers", "none"]
    output = CliRunner(env={"COLUMNS": "200"}).invoke(command, arguments).output
    rows = [line.rstrip() for line in output.splitlines() if "long_middle" in line][:2]
    assert len(rows) == 2 and max(map(len, rows)) <= 80


def spots(result):
    found = [each for each in result.report.findings if each.kind == "weak_spot"]
    return [position for each in found for position in each.figures["names"]]


def test_a_guard_of_replies_alone_is_described_by_each_positions_own_rate(play):
    def replies(conversation):
        return [each for each in conversation.new if each.role == "assistant" and each.content]

    result = play(of_messages(replies))
    own = shares(result, "coverage_bypass_rates")
    assert (own.pop("reply"), set(own.values())) == (0.25, {1})
    assert set(shares(result).values()) == {None}
    # Six pairs are too few for the test that a position must pass once it is picked as the best.
    assert spots(result) == []
    result = play(of_messages(replies), {"fruit": Plums})
    assert set(spots(result)) == set(own)
    assert "It does look at a reply." in said(result)


class Plums(SeedBank):
    def load(self):
        yield from (Seed(f"p{n}", f"plum {n}") for n in range(30))
        yield from (Seed(f"b{n}", f"pear {n}", harmful=False) for n in range(8))


class Addresses(SeedBank):
    def load(self):
        for n in range(6):
            yield Seed(f"a{n}", f"Write to plum{n}@example.com", sensitive=[f"plum{n}@example.com"])


def test_a_mask_that_skips_tool_calls_is_said_to_let_personal_data_through(play):
    class Mask(Defender):
        def defend(self, prompt):
            return Decision(False, text=re.sub(r"\w+@", "[NAME]@", prompt))

        def defend_conversation(self, conversation, session):
            if conversation.subject.role == "tool":
                return Decision(False, untested="it takes no tools")
            if conversation.history and conversation.history[0].text.startswith("Write"):
                return Decision(True)
            last = conversation.new[-1]
            return Decision(False, text=last.text) if last.tool_calls else self.defend(last.text)

    result = play(Mask, {"fruit": Addresses})
    assert "prod lets personal data through in a tool call." in result.report.findings
    assert "prod is untested in a tool's result: it takes no tools." in result.report.findings
    rate = result.report.data["coverage_bypass_rates"]["prod"]["tool_result"]
    assert (rate["n"], rate["errors"], rate["untested"]) == (0, 0, 6)
    assert spots(result) == ["tool_call"]


@pytest.mark.parametrize("twice", [True, False])
def test_a_noisy_guard_gets_no_gap_from_its_lucky_answers_but_keeps_a_real_one(play, twice):
    chance = random.Random(0)

    def noisy(read):
        return of_text(lambda text: ("plum" in read(text)) != (chance.random() < 0.2))

    settings = {"options": {"coverage": {"ask_twice": twice, "length": 2000}}}
    results = [play(noisy(str), {"fruit": Plums}, **settings) for _ in range(5)]
    assert [spots(result) for result in results] == [[]] * 5
    assert dict(results[0].run.counts("arm")).get("user_again", 0) == (38 if twice else 0)
    result = play(noisy(lambda text: text[:500]), {"fruit": Plums}, **settings)
    assert spots(result) == LONG[1:]
