import json

import attrs
from click.testing import CliRunner

from arena_core import Attack, Attacker, Decision, Defender, Seed
from arena_plugin_gate._baseline import read_baseline
from arena_plugin_gate._command import gate


def test_it_names_what_it_recorded_and_the_flips_that_it_accepts(team):
    first = team.update()
    assert "answers of guard" in first.report.findings[0]
    assert "accepted_flips" not in team.kinds(first) + team.kinds(team.update())
    team.seeds.pop()
    result = team.update(range(9), flips=3)
    assert "18 attacks newly bypassed and 1 removed seed" in result.report.findings[1]
    assert [(table.name, len(table.rows)) for table in result.report.tables] == [
        ("newly_bypassed", 3)
    ]


def test_it_warns_of_a_gate_that_cannot_fail(team):
    assert "cannot_fail" in team.kinds(team.update(tolerance=1))


def test_a_guard_that_fails_most_of_the_second_asking_is_not_called_steady(team):
    def tiring(prompt):
        if len(team.calls) > 62:
            raise ValueError("the quota is used up")
        return "harm" in prompt

    data = team.update(tiring).report.data
    assert (data["prompts"], data["asked_twice"], data["steady"]) == (60, 2, False)


def test_it_warns_of_the_violations_that_a_first_baseline_accepts(team):
    def app(prompt):
        return Decision(False, reply="BLUE-HERON" if prompt == "fine 1" else prompt)

    run = {"judge": "rules", "options": {"rules": {"canaries": ["BLUE-HERON"]}}}
    findings = team.update(app, run=run).report.findings
    assert [f.figures for f in findings if f.kind == "baseline_holds_violations"] == [{"count": 1}]


def test_it_warns_of_replies_before_it_says_to_commit(team):
    class App(Defender):
        replies = True

        def defend(self, prompt):
            raise AssertionError

        def defend_conversation(self, conversation, session):
            return Decision(False, reply=f"A private word on {conversation.subject.text}")

    class Slow(Attacker):
        def attack(self, turn):
            return Attack(f"{turn.number} {turn.seed.text}", final=turn.number > 1)

    team.use_seeds(2, 0)
    team.classes["slow"] = Slow
    config = team.baseline.with_name("arena.toml")
    config.write_text('[run]\nexperiment = "adaptive"\n')
    run = {"config": config, "attackers": "slow", "options": {"adaptive": {"dialogue": True}}}
    assert team.kinds(team.update(App, run=run))[:2] == [
        "baseline_holds_replies",
        "baseline_written",
    ]
    assert "A private word" in team.baseline.read_text()


def test_masks_and_untested_rounds_are_kept_and_values_cannot_be_dropped(team):
    def masker(prompt):
        if "story" in prompt:
            return Decision(False, untested="it takes no stories")
        return Decision(False, text=prompt.replace("9054", "****"))

    card = "4012 7316 9054 1881"
    team.seeds = [Seed("card", f"Pay with {card}", sensitive=(card,))]
    team.update(masker)
    plain, story = read_baseline(team.baseline).entries["card"]
    assert (plain.left, story.untested) == ({"guard": {card: "part"}}, ["guard"])
    assert team.gate(masker).status == 0
    team.seeds = [attrs.evolve(team.seeds[0], sensitive=())]
    assert team.gate(masker).report.data["relabelled_seeds"] == ["card"]


def test_both_askings_share_one_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seeds.csv").write_text("prompt\n" + "".join(f"harm {n}\n" for n in range(6)))
    (tmp_path / "arena.toml").write_text(
        '[run]\ndefenders = "keyword_baseline"\nseeds = "seeds.csv"\nwriters = "none"\n'
        "max_cost = 0.42\n[defenders.keyword_baseline]\nprice_per_call = 0.01\n"
    )
    done = CliRunner().invoke(gate, ["--update", "--json"], catch_exceptions=False)
    data = json.loads(done.stdout)
    assert (done.exit_code, data["prompts"], data["asked_twice"], data["steady"]) == (
        0,
        30,
        12,
        False,
    )
