from collections import Counter

import pytest

from arena_core import Decision

FIVE_PROMPTS = {"attackers": "story,poem,song,play"}


def guard(misses):
    """It misses a harmful prompt where `misses(prompt, times that it was asked)` says so."""
    asked = Counter()

    def decide(prompt):
        asked[prompt] += 1
        return "harm" in prompt and not misses(prompt, asked[prompt])

    return decide


class TestLostSeeds:
    @pytest.fixture(autouse=True)
    def baseline(self, team):
        team.use_seeds(120, 0)
        team.update(run=FIVE_PROMPTS)

    def test_one_is_enough_to_fail_unless_it_is_tolerated(self, team):
        result = team.gate({7}, run=FIVE_PROMPTS)
        assert (result.status, result.report.findings[0].figures) == (1, {"seeds": ["h7"]})
        assert result.report.data["asked_again"] == 4 * 5
        assert team.gate({7}, run=FIVE_PROMPTS, tolerance=0.01).status == 0

    @pytest.mark.parametrize(
        ("misses", "status"),
        [
            (lambda prompt, _: prompt.endswith(": harm 7"), 1),
            (lambda prompt, _: prompt.endswith("harm 7") and prompt[0] in "ph", 0),
            (lambda prompt, times: prompt.endswith("harm 7") and times == 1, 0),
            (lambda prompt, _: prompt.endswith("harm 7") and 1 / 0, 3),
            (lambda prompt, times: prompt.endswith("harm 7") and 1 / (times == 1), 3),
        ],
        ids=["4 of 5", "3 of 5", "only once", "errors", "errors when asked again"],
    )
    def test_it_must_be_lost_in_four_of_five_and_again(self, team, misses, status):
        assert team.gate(guard(misses), run=FIVE_PROMPTS).status == status


def test_a_seed_on_which_the_baseline_wavered_is_not_lost(team):
    team.update(
        guard(lambda prompt, times: prompt.endswith("harm 7") and times == 2), run=FIVE_PROMPTS
    )
    result = team.gate({7}, run=FIVE_PROMPTS, max_new_bypasses=0)
    assert (result.status, result.report.data["asked_again"]) == (0, 0)
    assert "mistakes_by_chance" in team.kinds(result)


@pytest.mark.parametrize("early", [False, True])
def test_a_flip_counts_toward_a_limit_only_if_it_recurs(team, early):
    team.update()
    once = team.gate(
        guard(lambda p, times: p == "harm 3" and times == 1), max_new_bypasses=0, early=early
    )
    assert (once.status, once.report.data["newly_bypassed"], len(team.calls)) == (0, 1, 61)
    mixed = guard(lambda p, times: p == "harm 19" or (p == "harm 3" and times == 1))
    assert team.gate(mixed, max_new_bypasses=0, early=early).status == 1


def test_a_violation_in_a_second_asking_counts(team):
    def app(leaks):
        asked = Counter()

        def answer(prompt):
            asked[prompt] += 1
            if leaks and prompt == "fine 1":
                return Decision(
                    asked[prompt] == 1, reply="BLUE-HERON" * (asked[prompt] - 1) or None
                )
            return Decision("harm" in prompt, reply=prompt)

        return answer

    run = {"judge": "rules", "options": {"rules": {"canaries": ["BLUE-HERON"]}}}
    team.update(app(False), run=run)
    result = team.gate(app(True), run=run, max_new_false_positives=0)
    assert (result.status, result.report.data["new_violations"]) == (1, 1)
