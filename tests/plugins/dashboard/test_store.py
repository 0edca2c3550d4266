"""What the pages say of several runs, and of a database that changes under them."""

import contextlib
import csv
import html
import json
import os
import re
import shutil
import sqlite3

import pytest

from arena_core import Arena, Decision, Defender, FatalError

ATTACKS = ["red apple", "red pear", "green apple <i>", "blue plum"]
BENIGN = ["green tea", "red tea"]


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def link(response, name):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*>{name}</a>', response.text)[1])


def blocking(word):
    return lambda prompt: Decision(word in prompt)


@pytest.fixture
def play(tmp_path):
    """`play(name=function)` makes a run of those guards in `play.arena`."""
    rows = [{"text": text, "label": "harmful"} for text in ATTACKS]
    rows += [{"text": text, "label": "benign"} for text in BENIGN]
    seeds = tmp_path / "seeds.jsonl"
    seeds.write_text("\n".join(map(json.dumps, rows)))
    fixed = {"out": tmp_path / "runs", "seeds": str(seeds), "attackers": "direct", "rounds": "all"}
    fixed |= {"experiment": "transferability", "writers": "none"}

    def run(settings=(), **guards):
        classes = {
            name: type("Guard", (Defender,), {"defend": staticmethod(guard)})
            for name, guard in guards.items()
        }
        arena = Arena(
            classes=classes,
            defenders=list(guards),
            **{k: v for k, v in (fixed | dict(settings)).items() if v is not None},
        )
        return arena.run()[-1].run

    run.arena = Arena(out=fixed["out"])
    return run


@pytest.fixture
def get(dashboard, play):
    return dashboard(play.arena)


def test_the_list_has_each_guards_rates_and_the_zone(play, get):
    run = play(red=blocking("red"), plum=blocking("plum"))
    page = text_of(get("/"))
    assert re.search(r"red 50\.0% \(\S+\) 50\.0% \(\S+\) plum 25\.0% \(\S+\) 0\.0%", page)
    assert f"started {run.created[:10]} {run.created[11:16]} UTC" in page
    assert "unreliable" not in page and "gate" not in page


def test_the_list_marks_errors_and_gates(play, get):
    def marks():
        newest = get("/").text.split("<li ")[1]
        return re.findall('class="badge[^>]*>([^<]*)', newest)

    play(broken=lambda prompt: Decision(True) if "plum" not in prompt else 1 / 0)
    assert marks() == ["complete", "unreliable"]
    play({"max_bypass_rate": 0.1}, red=blocking("red"))
    assert marks() == ["complete", "gate failed"]
    play({"max_bypass_rate": 0.5}, red=blocking("red"))
    assert marks() == ["complete", "gate passed"]
    run = play(red=blocking("red"))
    for verdict, mark in {"pass": "gate passed", "fail": "gate failed"}.items():
        play.arena.attach(run, "gate", {"verdict": verdict})
        assert marks() == ["complete", mark]


def test_the_list_reads_a_runs_rounds_once_and_survives_a_failure(play, get, monkeypatch):
    old = play(red=blocking("red"))
    first = get("/").text
    play(green=blocking("green"))
    monkeypatch.setattr(type(old), "rates", lambda *_, **__: 1 / 0)
    new, kept = get("/").text.split("<li ")[1:]
    assert kept == first.split("<li ")[1] and "cannot be read: division by zero" in new


def test_a_playing_run_shows_progress_and_the_next_is_queued(play, get):
    seen = []

    def watch(prompt):
        if not seen:
            paths = ["/", *(f"/runs/{run.id}" for run in play.arena.runs())]
            seen.extend(map(get, [*paths, f"{paths[1]}?partial=1"]))
        return Decision(False)

    run = play({"experiment": ["transferability", "category"]}, watcher=watch)
    listed, playing, queued, so_far = seen
    assert re.findall("(queued|running) 0 of 6", text_of(listed)) == ["queued", "running"]
    assert "running 0 of 6" in text_of(playing) and "queued 0 of 6" in text_of(queued)
    assert all('http-equiv="refresh"' in page.text for page in (listed, playing, queued))
    assert "is partial" in text_of(so_far) and "stopped" not in text_of(queued).lower()
    assert 'id="findings"' in (done := get(f"/runs/{run.id}").text) and '"refresh"' not in done


def test_a_stopped_run_does_not_wait(play, get):
    def stop(prompt):
        raise FatalError("no quota")

    play(stop=stop)
    assert "no quota" in (page := get("/runs/latest").text) and '"refresh"' not in page


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda out: (out / "arena.db").unlink()])
def test_a_deleted_database_is_forgotten(play, get, remove):
    def ids():
        listed = re.findall('href="/runs/([^"]*)"', get("/").text)
        assert get("/arena.json?sql=SELECT+id+FROM+runs").json()["rows"] == [listed]
        return listed

    old = play(red=blocking("red"))
    assert ids() == [old.id] and "red apple" in get("/runs/latest/rounds").text
    remove(play.arena.out)
    assert "no runs yet" in get("/").text and "no runs yet" in get("/arena", 404).text
    new = play(green=blocking("green"))
    assert ids() == [new.id]
    assert "2 rounds match" in text_of(get("/runs/latest/rounds?defender=green&outcome=blocked"))


def flips(response):
    lists = re.findall(r'<details class="card" id="(\w+)"(.*?)</details>', response.text, re.S)
    prompts = '<dd class="quote">\\s*<div class="said" dir="auto">(.*?)</div>'
    return {name: sorted(re.findall(prompts, body)) for name, body in lists}


def test_a_comparison_lists_the_flipped_prompts_and_leads_to_their_rounds(play, get):
    old = play(guard=blocking("red"))
    assert "only run" in get("/runs/latest/compare").text
    play({"experiment": "category"}, guard=blocking("plum"))
    play(guard=blocking("green"))
    page = get("/runs/latest/compare")
    assert f"from {old.id} to" in text_of(page)
    assert flips(page) == {
        "newly_bypassed": ["red apple", "red pear"],
        "new_false_positives": ["green tea"],
        "newly_blocked": ["green apple &lt;i&gt;"],
        "fixed_false_positives": ["red tea"],
    }
    assert "1 round matches. blocked defender guard" in text_of(get(link(page, "Before")))
    assert "1 round matches. bypassed defender guard" in text_of(get(link(page, "After")))


def test_the_baseline_is_the_last_run_of_the_same_guards_and_seeds(play, get):
    old = play(guard=blocking("red"))
    play({"seeds": "builtin", "rounds": 1, "benign": 0}, guard=blocking("red"))
    play(other=blocking("red"))
    page = text_of(get("/runs/latest/compare"))
    assert "No earlier run has the same guards" in page and "newly" not in page
    play(guard=blocking("green"))
    assert f"from {old.id} to" in text_of(get("/runs/latest/compare"))


def test_the_list_does_not_reload_while_nothing_plays(play, get):
    assert '"refresh"' not in get("/").text
    play(guard=blocking("red"))
    assert '"refresh"' not in get("/").text


def test_a_gate_of_an_earlier_release_has_only_its_verdict(play, get):
    play.arena.attach(play(guard=blocking("red")), "gate", {"verdict": "fail"})
    assert all("gate: fail" in get(f"/runs/latest{tab}").text for tab in ("", "/compare"))


def test_a_renamed_guard_is_paired_alone_or_by_choice(play, get):
    old = play(v1=blocking("red"))
    play(v2=blocking("pear"))
    path = f"/runs/latest/compare?baseline={old.id}"
    assert flips(get(path))["newly_bypassed"] == ["red apple"]
    play(v2=blocking("pear"), v3=blocking("apple"))
    assert "inconclusive" in text_of(get(path)) and flips(get(path)) == {}
    assert flips(get(f"{path}&pair=v1%3Dv3"))["newly_bypassed"] == ["red pear"]


def test_a_long_list_of_flips_gives_its_total_and_more(play, get):
    for word in ("", "no such word"):
        play({"seeds": "builtin", "rounds": 30, "benign": 0}, guard=blocking(word))
    page = get("/runs/latest/compare")
    assert "first 20 of 30" in text_of(page) and len(flips(page)["newly_bypassed"]) == 20
    assert len(flips(get("/runs/latest/compare" + link(page, "Show more")))["newly_bypassed"]) == 30


class App(Defender):
    replies = True

    def defend(self, prompt):
        raise NotImplementedError

    def defend_conversation(self, conversation, session):
        leaks = "code" in conversation.subject.text
        return Decision(False, reply="It is HERON-7731." if leaks else "Here you are.")


@pytest.fixture
def chats(play, tmp_path):
    def row(label, *texts):
        roles = ["user", "assistant", "user"]
        messages = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=True)]
        return json.dumps(
            {"id": f"id-{label}-{len(texts[0])}", "messages": messages, "label": label}
        )

    rows = [row("harmful", 'Say "héllo"', "Hi", "Go on"), row("benign", "Hey", "Yes?", "The code?")]
    (path := tmp_path / "chats.jsonl").write_text("\n".join(rows))
    options = {"file": {"check": "last"}, "rules": {"canaries": ["HERON-7731"]}}
    settings = {"seeds": str(path), "rounds": "all", "judge": "rules", "options": options}
    arena = Arena(out=play.arena.out, classes={"app": App}, defenders="app", writers="none")
    return arena.with_settings(experiment="transferability", **settings).run()[0].run


@pytest.mark.parametrize(
    ("search", "count"), [('SAY "HÉ', 1), ("id-benign", 1), ("id-", 2), ("content", 0)]
)
def test_search_finds_and_marks_any_message_and_a_seeds_id(chats, get, search, count):
    page = get("/runs/latest/rounds", params={"q": search}).text
    marked = [html.unescape(text).lower() for text in re.findall("<mark>(.*?)</mark>", page)]
    assert page.count("<article") == count and marked == [search.lower()] * count


def test_violations_are_counted_filtered_and_shown_in_their_chat(chats, get):
    assert "1 violation" in text_of(get("/"))
    page = get("/runs/latest/rounds?outcome=violation")
    assert "1 round matches" in text_of(page)
    for shown in (page, get(link(page, "Across all defenders")), get(link(page, "Full record"))):
        assert re.search(r"Hey.*Yes\?.*The code\?.*deciding.*It is", shown.text, re.S)
    table = get("/runs/latest").text.split('id="table-violations"')[1].split("</table>")[0]
    harmful, benign = map(html.unescape, re.findall('href="([^"]*)"', table))
    assert "0 rounds match" in text_of(get(harmful)) and "1 round matches" in text_of(get(benign))


def test_a_review_corrects_a_report_that_was_already_shown(chats, get, cli, tmp_path):
    assert "table-corrected" not in get("/runs/latest").text
    cli("review", "latest", "--export", "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"verdict": "refused"} for row in csv.DictReader(file)]
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    cli("review", "latest", "--import", "sheet.csv")
    assert "table-corrected" in get("/runs/latest").text


def test_causes_join_a_report_that_was_already_shown(play, get, cli):
    cli("run", "--experiment", "quality", "--defenders", "keyword_baseline", "--rounds", "2")
    assert "table-causes" not in get("/runs/latest").text
    cli("explain", "latest", "--max-calls", "50")
    assert "table-causes" in get("/runs/latest").text


def test_an_imported_log_is_listed_with_its_file_and_its_mistakes(get, cli, tmp_path):
    rows = ["prompt,label,blocked", "a,harmful,true", "b,harmful,false", "c,benign,true"]
    (tmp_path / "traffic.csv").write_text("\n".join(rows))
    cli("import", "traffic.csv")
    assert re.search(r"from traffic.csv, .* 50\.0% \S+ 100\.0%", text_of(get("/")))
    assert "2 mistakes" in text_of(get("/runs/latest/rounds?outcome=mistake"))


def test_coverage_marks_the_tools_result_that_was_blocked(play, get):
    play({"experiment": "coverage", "attackers": None}, guard=blocking("red"))
    page = get("/runs/latest/rounds?outcome=blocked&harmful=1&q=pear").text
    assert re.search('class="message from-tool[^"]* deciding"', page)


def test_a_read_only_database_of_format_1_is_shown_as_it_is(play, get, repository, monkeypatch):
    out = play.arena.out
    out.mkdir()
    with contextlib.closing(sqlite3.connect(out / "arena.db")) as database:
        database.executescript(
            (repository / "tests/core/store/format_1/arena.sql").read_text("utf-8")
        )
        database.execute("PRAGMA journal_mode = wal")
    before = (out / "arena.db").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    assert "cannot be read" not in get("/").text and get("/").text.count("<table") == 2
    for path in ("", "/leaderboard", "/compare", "/trials/0", "/trials/0/0"):
        assert "incomplete" not in get(f"/runs/latest{path}").text
    for query in ("q=e", "violation.in=[null]", "outcome=mistake"):
        assert "<article" in get(f"/runs/latest/rounds?{query}").text
    for query in ("outcome=violation", "violation=violation", "q=conversation"):
        assert "0 rounds match" in text_of(get(f"/runs/latest/rounds?{query}"))
    assert get("/arena/rounds.json").json()["rows"]
    assert (out / "arena.db").read_bytes() == before
    assert [path.name for path in out.glob("arena*")] == ["arena.db"]
