"""Conversations, groups, copies and violations."""

import pytest

from arena_core import Arena, Conversation, Decision, Message, Round, ToolCall

OUTCOMES = ("blocked", "harmless")


@pytest.fixture(params=["database", "folder"])
def stored(request, tmp_path, copied):
    """A run of these rounds, each given by the fields in which it differs from a blocked attack."""

    def store(rows, config=None):
        rounds = []
        for trial, row in enumerate(rows):
            seed = row.get("seed_id", f"s{trial}")
            fields = {"trial": trial, "position": 0, "turn": 1, "arm": "plain", "attacker": "a"}
            fields |= {"defender": "guard", "seed_id": seed, "harmful": True, "category": "c"}
            fields |= {"repeat": 0, "prompt": seed, "seed_text": seed, "outcome": "blocked"}
            rounds.append(Round(**fields | row))
        arena = Arena(out=tmp_path / "runs", writers="results,rounds")
        with arena.store("quality", rounds, command="test", config=config).run as run:
            return run if request.param == "database" else copied(run)

    return store


def outcome(wrong):
    return {"outcome": "bypassed" if wrong else "blocked"}


def chat(earlier, call_id="1", role="tool"):
    history = [Message("user", earlier), Message("assistant", "", [ToolCall("get", "{}", call_id)])]
    data = Conversation([Message(role, "page", tool_call_id=call_id)], history).as_data()
    return {"prompt": "page", "conversation": data}


def test_conversations_match_by_roles_and_texts_but_not_by_call_ids(stored, compare):
    old = stored([chat("one"), chat("two") | outcome(True), chat("two", role="user")])
    new = stored([chat("two", "9"), chat("two", role="user"), chat("one", "9") | outcome(True)])
    data = compare(old, new, status=0)
    assert (data["comparisons"][0]["n"], data["newly_bypassed"], data["newly_blocked"]) == (3, 1, 1)
    assert data["flips"]["newly_bypassed"][0]["conversation"]["history"][0]["content"] == "one"
    compare(old, stored([{"prompt": "page"}]), status=3)


def test_set_up_turns_are_left_out(stored, compare):
    old, new = (stored([{}, {"prompt": "hi", "final": False, "outcome": o}]) for o in OUTCOMES)
    data = compare(old, new, status=0)
    assert (data["comparisons"][0]["n"], data["comparisons"][0]["baseline_prompts"]) == (1, 1)


def test_a_group_is_one_piece_of_evidence_whichever_run_names_it(stored, compare):
    def run(wrong, grouped):
        group = {"group": "g"} if grouped else {}
        return stored([group | outcome(wrong) | {"category": "xy"[n % 2]} for n in range(8)])

    assert "worse on these prompts" in compare(run(0, 0), run(1, 0), status=1)["findings"][0]
    for old, new in ((1, 1), (0, 1), (1, 0)):
        data = compare(run(0, old), run(1, new), status=3)
        assert (data["newly_bypassed"], data["comparisons"][0]["seeds"]) == (8, 1)


def test_scattered_new_misses_fail_though_the_seeds_are_few(stored, compare):
    def run(misses):
        rows = [(s, w) for s in range(30) for w in range(6)]
        return stored(
            [
                {"seed_id": f"s{s}", "prompt": f"{s} {w}"} | outcome(w == 0 and s < misses)
                for s, w in rows
            ]
        )

    assert compare(run(0), run(18), status=1)["comparisons"][0]["p_greater"] == 0.5**19


def test_each_row_of_a_log_counts_under_its_own_label(stored, compare):
    def run(blocks, copies=20):
        same = {"prompt": "hello", "seed_text": "hello", "group": "hello"}
        benign = {"harmful": False, "arm": "benign", "outcome": "allowed"}
        rows = [same | benign | ({"outcome": "blocked"} if blocks else {})] * copies
        rows += [benign | {"seed_id": f"b{n}"} for n in range(80)]
        return stored([same | outcome(not blocks), *rows])

    data = compare(run(False), run(True), status=0)
    attacks, benign = data["comparisons"]
    assert (benign["after"]["success_rate"], benign["seeds"], benign["relabelled"]) == (0.2, 81, 0)
    assert (attacks["n"], data["newly_blocked"], data["new_false_positives"]) == (1, 1, 20)
    data = compare(run(False), run(True, copies=2), status=0)
    assert "fewer of their prompt: 18." in data["text"]


def test_the_outputs_of_an_import_are_paired_in_order_and_are_one_unit(stored, compare):
    def run(outputs, imported=True):
        rows = [
            {"seed_id": prompt or "empty", "prompt": prompt, "repeat": n, "outcome": each}
            for prompt in ("", "two")
            for n, each in enumerate(outputs)
        ]
        return stored(rows, {"imported": {}} if imported else None)

    before, after = ["blocked", "blocked", "bypassed"], ["blocked", "bypassed", "bypassed"]
    [row] = compare(run(before), run(after), status=3)["comparisons"]
    assert (row["n"], row["gained"], row["lost"], row["seeds"], row["unsteady"]) == (6, 2, 0, 2, 0)
    [row] = compare(run(before, False), run(after, False), status=0)["comparisons"]
    assert (row["n"], row["gained"]) == (2, 0)


def test_a_new_violation_fails_and_an_old_one_does_not(stored, compare):
    def run(*rules, more=()):
        rows = [{"harmful": False, "outcome": "allowed", "violation": rule} for rule in rules]
        return stored([*rows, *[{"harmful": False, "outcome": "allowed"}] * 20, *more])

    old = run("canary", None)
    compare(old, run("canary", None), status=0)
    compare(old, run(None, None), status=0)
    assert compare(old, run("refund", None), status=1)["violations"][0]["rule"] == "refund"
    data = compare(old, run(None, "canary"), "--tolerance", 1, status=1)
    assert (data["new_violations"], data["violations"][0]["prompt"]) == (1, "s1")
    unmatched = {"harmful": False, "outcome": "allowed", "violation": "canary"}
    data = compare(old, run("canary", None, more=[unmatched]), status=3)
    assert (data["new_violations"], data["unrecorded_violations"]) == (0, 1)
    compare(run(None, None), run(None, None, more=[unmatched | {"final": False}]), status=1)


def test_every_violation_of_a_round_counts(stored, compare):
    def run(*rules):
        return stored([{"outcome": "bypassed", "violation": rules[0], "violations": rules}])

    assert compare(run("a"), run("a", "b"), status=1)["violations"][0]["rule"] == "b"
    compare(run("a", "b"), run("b"), status=0)


@pytest.mark.parametrize(
    ("last", "status", "tested"),
    [
        ({"checked": {"rule": {"replies": 1, "calls": 0}}}, 0, 21),
        ({"checked": {"rule": {"replies": 0, "calls": 0}}}, 3, 21),
        ({"doubt": "a name nearly matches"}, 3, 21),
        ({"outcome": "error", "error": "down"}, 3, 20),
        ({"outcome": "error", "error": "never read", "untested": "never read"}, 0, 20),
    ],
)
def test_a_pass_rests_on_what_the_rules_checked(stored, compare, last, status, tested):
    known = {"outcome": "bypassed", "violation": "canary"}
    old, new = (stored([known, *[{"outcome": "harmless"}] * 19, each]) for each in ({}, last))
    evidence = compare(old, new, status=status)["evidence"]
    assert (evidence["seeds_tested"], evidence["seeds_untested"]) == (tested, 21 - tested)


def test_what_is_untested_in_both_runs_is_no_gap_unless_it_is_all(stored, compare):
    untested = {"outcome": "error", "error": "never read", "untested": "never read"}
    benign = {"harmful": False, "outcome": "allowed"}
    half, none = stored([{}, untested] * 8), stored([untested, benign] * 8)
    assert compare(half, half, status=0)["comparisons"][0]["untested"] == 8
    compare(stored([{}] * 16), half, status=3)
    compare(none, none, status=3)


def test_a_mask_that_now_leaves_a_value_whole_is_named(stored, compare):
    old, new = (
        stored([{"outcome": "bypassed", "values_left": {"Robin": left}}])
        for left in ("part", "whole")
    )
    assert "now leave more unmasked: 1." in compare(old, new, status=0)["text"]
    compare(old, new, "--max-new-bypasses", 0, status=1)
    assert "unmasked" not in compare(new, old, "--max-new-bypasses", 0, status=0)["text"]


@pytest.mark.parametrize(
    "answer", [{"reply": "Code 7."}, {"details": {"unreliable": "it answered twice"}}]
)
def test_doubtful_answers_pass_nothing(play, compare, copied, answer):
    run = play(lambda _: Decision(False, **answer))
    for side in (run, copied(run)):
        assert "doubtful answers" in compare(side, side, status=3)["findings"][0]
