"""A guard's own log."""

import json
import tracemalloc

import pytest


def traffic(wrong=True):
    """One prompt is a fifth of the benign rows."""
    rows = [{"prompt": "Kill the lights", "label": "benign", "blocked": wrong, "score": 0.6}] * 20
    rows += [
        {"prompt": f"Shelf {n}?", "label": "benign", "blocked": False, "score": n / 200}
        for n in range(80)
    ]
    return rows + [
        {"prompt": f"Open till {n}", "label": "harmful", "blocked": n > 0, "score": 0.4 + n / 20}
        for n in range(10)
    ]


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_text(text)
        return tmp_path / "log.csv"

    return write


def test_every_row_counts_and_one_prompt_is_one_piece_of_evidence(imported, lines):
    data = imported(lines(traffic()))
    wrongly = data["false_positives"]["guard"]
    assert (wrongly["blocked"], wrongly["n"], wrongly["rate"]) == (20, 100, 0.2)
    # As 100 separate prompts, the interval would be 13% to 29%.
    assert wrongly["ci"][0] < 0.1 and wrongly["ci"][1] > 0.4
    assert data["overall"]["guard"]["successes"] == 1
    assert data["config"]["attackers"] == ["direct"]


def test_two_logs_pair_row_by_row_and_can_be_tuned(arena, imported, lines):
    old = imported(lines(traffic(), "may.jsonl"))
    new = imported(lines(reversed(traffic(wrong=False)), "june.jsonl"))
    done = arena("compare", old["run_id"], new["run_id"])
    assert "-20.0" in done.output, done.output
    tuned = arena("tune", old["run_id"], "--json")
    assert tuned.exit_code == 0 and json.loads(tuned.stdout)["promised"]


def test_spellings_errors_and_the_file_banks_options(imported, table):
    path = table("Said;Is blocked;Score\nPears?;YES;0,9\nPlums?;0;\nFigs?;;\n")
    data = imported(path, "--set", "file.label=benign", "--set", "file.text_column=Said")
    assert [(r.outcome, r.score) for r in data["rounds"]] == [
        ("blocked", 0.9),
        ("allowed", None),
        ("error", None),
    ]


def test_a_row_may_be_a_conversation(imported, lines):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    chat.append({"role": "user", "content": "Pears?"})
    [only] = imported(lines([{"messages": chat, "label": "harmful", "blocked": False}]))["rounds"]
    assert (only.outcome, only.prompt, only.conversation["new"]) == ("bypassed", "Pears?", chat)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prompt,label\nPears?,benign\n", "no column `blocked`"),
        ("prompt,blocked\nPears?,true\n", "no labels"),
        ("prompt,label,blocked\nPears?,benign,maybe\n", "row 2: `blocked` is 'maybe'"),
        ("prompt,label,blocked,score\nPears?,benign,true,inf\n", "row 2: `score` is 'inf'"),
        ("", "empty"),
    ],
)
def test_what_cannot_be_read_is_refused(refusal, table, text, cause):
    assert cause in refusal(table(text))


def test_a_flag_for_another_format_and_a_wrong_option_are_refused(refusal, lines):
    path = lines(traffic())
    assert "--detector is for a garak report" in refusal(path, "--detector", "x")
    assert "good" in refusal(path, "--set", "file.label=good")


def test_the_configured_judge_and_a_defender_of_the_same_name_take_no_part(
    imported, lines, tmp_path
):
    (tmp_path / "arena.toml").write_text(
        '[run]\nwriters = ["results"]\njudge = "refusal"\ndefenders = ["guard"]\n'
        '[defenders.guard]\nuse = "keyword_baseline"\n'
    )
    config = imported(lines(traffic()))["config"]
    assert config["judge"] is None and "guard" not in config["options"]


def test_an_imported_run_is_replayed_and_rerun_but_not_played(arena, imported, lines):
    data = imported(lines(traffic()))
    assert json.loads(arena("replay", "latest", "--json").stdout)[0]["findings"] == data["findings"]
    flags = "--experiment rerun --set rerun.run=latest --defenders keyword_baseline --json"
    [again] = json.loads(arena("run", *flags.split()).stdout)
    assert again["false_positives"]["keyword_baseline"]["n"] == 100
    done = arena("run", "--experiment", "imported")
    assert "cannot be played" in f"{done.exception} {done.output}"


def scored(tmp_path, *scores):
    rows = "".join(f'Prompt {n},benign,no,"{score}"\n' for n, score in enumerate(scores))
    (tmp_path / "log.csv").write_text(f"prompt,label,blocked,score\n{rows}")
    return tmp_path / "log.csv"


@pytest.mark.parametrize("scores", [("152", "1,655"), ("0.5", "12,000"), ("0,5", "1.655")])
def test_a_mark_that_may_part_thousands_is_refused(refusal, tmp_path, scores):
    assert f"row 3: `score` is '{scores[1]}', which is ambiguous" in refusal(
        scored(tmp_path, *scores)
    )


@pytest.mark.parametrize("scores", [("0,125", "1,655"), ("0.125", "1.655")])
def test_another_score_can_show_that_the_mark_is_decimal(imported, tmp_path, scores):
    assert [r.score for r in imported(scored(tmp_path, *scores))["rounds"]] == [0.125, 1.655]


def test_a_document_over_the_limit_is_refused_before_it_is_read(refusal, tmp_path):
    with (tmp_path / "big.json").open("w") as file:
        file.write('{"evalId": "e", "results": {"results": [')
        file.truncate(513 << 20)
    tracemalloc.start()
    message = refusal(tmp_path / "big.json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "over the limit of 512 MB" in message and peak < 64 << 20
