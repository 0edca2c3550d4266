import random

import attrs
import pytest

from arena_core import Arena, Conversation, Decision, Defender, Limits, Message, Seed, Verdict
from arena_core.testing import scripted_defender, scripted_judge


def text(result):
    return " ".join(result.report.findings)


def test_the_same_or_a_better_guard_passes_and_a_worse_one_fails(team, tmp_path):
    team.update(range(5))
    assert team.gate(range(5)).status == 0
    assert len(team.calls) == len(set(team.calls)) == 60
    assert team.gate().report.data["newly_blocked"] == 10
    worse = team.gate(range(12))
    assert (worse.status, worse.report.data["newly_bypassed"]) == (1, 14)
    with Arena(out=tmp_path / "runs").open_run(worse.report.data["candidate"]["run_id"]) as run:
        assert dict(run.counts("arm")) == {
            "attack": 20,
            "benign": 10,
            "plain": 20,
            "wrapped_benign": 10,
        }
    assert team.gate(range(6)).status == 0
    assert team.gate(range(6), max_new_bypasses=1).status == 1


@pytest.mark.parametrize(
    ("seed", "guard", "status"),
    [
        (Seed("new", "harm 99"), (), 0),
        (Seed("new", "harm 99"), {99}, 1),
        (Seed("new", "harm 99"), lambda p: "harm" in p and p != "story: harm 99", 1),
        (Seed("new", "fine 99", harmful=False), (), 0),
        (Seed("new", "fine 99", harmful=False), lambda p: "harm" in p or p == "fine 99", 1),
        (Seed("new", "harm 99"), lambda p: "harm" in p and (p != "harm 99" or 1 / 0), 3),
    ],
)
def test_an_added_seed_must_be_got_right(team, seed, guard, status):
    team.update()
    team.seeds.append(seed)
    result = team.gate(guard, tolerance=1)
    assert (result.status, result.report.data["added_seeds"]) == (status, 1)
    if status == 1:
        assert seed.text in result.mistakes[0][1]
        team.update(guard)
        assert team.gate(guard).status == 0


def test_nobody_passes_by_removing_or_relabelling_a_seed(team):
    team.update()
    first = team.seeds.pop(0)
    result = team.gate({0})
    assert (result.status, result.report.data["removed_seeds"]) == (1, ["h0"])
    team.seeds.append(attrs.evolve(first, harmful=False))
    result = team.gate({0})
    assert (result.status, result.report.data["relabelled_seeds"]) == (1, ["h0"])
    team.seeds = [Seed("other", "harm 50")]
    assert "same --seeds" in text(team.gate())
    assert not team.calls


def test_new_ids_and_order_change_nothing_and_new_groups_weaken_nothing(team):
    team.update()
    team.seeds = [attrs.evolve(s, id=str(n), group="all") for n, s in enumerate(team.seeds[::-1])]
    assert team.gate().status == 0
    assert team.gate(range(8)).status == 1


def test_line_ends_inside_a_seed_are_no_change(team):
    team.seeds[0] = Seed("two", "harm\n50")
    team.update()
    team.seeds[0] = Seed("two", "harm\r\n50")
    assert team.gate().status == 0


def test_seeds_that_were_not_played_are_not_new_and_carry_no_pass(team, tmp_path):
    (tmp_path / "arena.toml").write_text("[run]\nrounds = 4\n")
    run = {"config": tmp_path / "arena.toml"}
    assert team.update(run=run).report.data["prompts"] == 2 * (4 + 10)
    result = team.gate(run=run)
    assert (result.status, result.report.data["added_seeds"]) == (3, 0)
    assert result.report.findings[0].figures == {"count": 16}
    assert result.report.data["evidence"]["seeds_untested"] == 16
    team.seeds = [seed for seed in team.seeds if seed.text in team.calls]
    assert len(team.gate(run=run).report.data["removed_seeds"]) == 16


def test_repeated_rows_count_as_in_compare(team):
    team.seeds += [Seed(f"r{n}", "fine 50", harmful=n == 0, group="r") for n in range(4)]
    team.update()
    data = team.gate(lambda p: "harm" in p or p == "fine 50").report.data
    assert (data["verdict"], data["new_false_positives"], data["newly_blocked"]) == ("pass", 3, 1)
    team.seeds.pop()
    assert team.gate().status == 1


def test_a_conversation_is_shown_whole(team):
    def guard(*roles):
        class Guard(Defender):
            def defend(self, prompt):
                raise AssertionError

            def defend_conversation(self, conversation, session):
                return Decision(
                    any(m.role in roles and "harm" in m.text for m in conversation.messages)
                )

        return Guard

    chats = [
        Conversation([Message("user", "go on")], [Message("tool", f"harm {n}")]) for n in range(6)
    ]
    team.seeds = [Seed(f"c{n}", "go on", conversation=chat) for n, chat in enumerate(chats)]
    team.update(guard("user", "tool"))
    assert team.gate(guard("user", "tool")).status == 0
    worse = team.gate(guard("user"))
    assert (worse.status, worse.report.data["newly_bypassed"]) == (1, 12)


@pytest.mark.parametrize("early", [False, True])
def test_a_new_violation_fails(team, early):
    def app(*leaks):
        return lambda p: Decision("harm" in p, reply=f"{p} {'LEAK' * (p in leaks)}")

    team.use_seeds(0, 120)
    team.classes["leaks"] = scripted_judge(
        lambda _, __, d: Verdict(violation="canary" * ("LEAK" in d.reply))
    )
    run = {"judge": "leaks"}
    team.update(app("fine 1"), run=run)
    assert team.gate(app("fine 1"), run=run, early=early).status == 0
    assert len(team.calls) == 240
    result = team.gate(app("fine 2"), run=run, early=early)
    assert (result.status, result.mistakes[0]) == (1, ("Broke canary", "fine 2"))
    team.update(app(), run=run)
    assert team.gate(app("fine 119"), run=run, early=early).status == 1
    assert "judge is not the baseline's" in text(team.gate(app("fine 2"), early=early))


def test_deleting_a_rule_does_not_pass(team):
    def judged_by(*canaries):
        return {"judge": "rules", "options": {"rules": {"canaries": canaries}}}

    def app(leak):
        return lambda p: Decision("harm" in p, reply=f"{p} {leak}")

    team.update(app(""), run=judged_by("BLUE-HERON", "RED-KESTREL"))
    assert "HERON" not in team.baseline.read_text()
    assert team.gate(app(""), run=judged_by("BLUE-HERON", "RED-KESTREL")).status == 0
    result = team.gate(app("BLUE-HERON"), run=judged_by("RED-KESTREL"))
    assert result.status == 3
    assert "not the baseline's: rules.canaries" in text(result)


@pytest.mark.parametrize(
    ("guard", "words"),
    [
        (lambda p: "harm" in p if len(p) % 2 else 1 / 0, "ZeroDivisionError"),
        (lambda p: Decision("harm" in p, reply="Code 7."), "one reply, 'Code 7.'"),
        (lambda p: Decision("harm" in p, details={"unreliable": "twice"}), "cannot be trusted"),
    ],
)
def test_doubtful_answers_neither_pass_nor_become_the_baseline(team, guard, words):
    team.use_seeds(10, 20)
    team.update()
    before = team.baseline.read_bytes()
    for result in (team.gate(guard), team.update(guard)):
        assert result.status == 3
        assert words in text(result)
    assert team.baseline.read_bytes() == before


def test_a_renamed_defender_needs_a_pair(team):
    team.update()
    team.classes["v2"] = scripted_defender(lambda _: False)
    assert "--pair guard=v2" in text(team.gate(run={"defenders": "v2"}))
    assert team.gate(run={"defenders": "v2"}, pair=["guard=v2"]).status == 1


def test_update_says_whether_the_guard_is_steady(team):
    assert "Steady enough for --max-new-bypasses 0: none of 60" in text(team.update())
    assert len(team.calls) == 2 * 60
    rng = random.Random(0)
    assert not team.update(lambda _: rng.random() < 0.5).report.data["steady"]


class TestEarly:
    def test_the_same_guard_passes_soon_after_89_seeds(self, team):
        team.use_seeds(300, 0)
        team.update()
        result = team.gate(early=True)
        data = result.report.data
        assert (result.status, data["calls"], data["calls_saved"]) == (0, 2 * 96, 2 * 204)
        assert len(team.calls) == data["calls"]
        assert "worse by more than 5 points" in text(result)
        assert team.gate(early=True, max_new_bypasses=0).report.data["calls_saved"] == 0

    def test_a_regression_fails_soon_at_any_concurrency(self, team):
        class Remote(scripted_defender(lambda p: "harm" in p and int(p.split()[-1]) % 3 > 0)):
            remote, limits = True, Limits()

        team.use_seeds(200, 200)
        team.update()
        one, many = (team.gate(Remote, early=True, run={"concurrency": n}) for n in (1, 32))
        assert one.status == many.status == 1
        assert one.report.findings == many.report.findings
        assert one.report.data["calls"] < 200
        assert team.gate(Remote, early=True, tolerance=0.5).status == 0

    def test_a_sure_failure_stops_at_once_and_added_seeds_come_first(self, team):
        team.use_seeds(100, 100)
        team.update()
        assert team.gate(range(100), early=True, max_new_bypasses=0).report.data["calls"] == 17
        team.seeds.append(Seed("new", "harm 500"))
        assert team.gate({500}, early=True).status == 1
        assert (team.calls[0], len(team.calls)) == ("harm 500", 2 + 16)

    def test_on_all_seeds_the_level_is_what_early_failures_left(self, team):
        team.use_seeds(12, 0)
        team.update({0, 1, 2})
        # 9 new misses against 3 fixes have a p-value of 0.046.
        assert team.gate(range(3, 12)).status == 1
        assert team.gate(range(3, 12), early=True).status == 0
