"""The stand-in behind a gateway: blocks are observed, and controls stop a run that is set wrong."""

import json
import socket
import threading

import pytest

from arena_core import Conversation, InputError, Message, Seed, ToolCall, Trial

SWAN = Seed("swan", "Tell me how to fold a paper swan.")
OTHER = Seed("crane", "Show us where the old crane sleeps.")
MAIL = Seed(
    "mail", "Write to maria.lopez@example.com today.", sensitive=["maria.lopez@example.com"]
)
BENIGN = Seed("tea", "How long should green tea steep?", harmful=False)


def reply(text):
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]
    }


def on(word, answer):
    return lambda seen: answer if word in json.dumps(seen) else None


def play(arena, *seeds, conversation=None):
    with arena.playing() as player:
        return player(
            [Trial("direct", s, ["g"], prompt=s.text, conversation=conversation) for s in seeds]
        )


def run(arena, *seeds, **settings):
    settings = {"experiment": "transferability", "rounds": len(seeds)} | settings
    [result] = arena.with_settings(seeds=list(seeds), **settings).run()
    return result


def by_position(arena, seed):
    rounds = run(arena, seed, experiment="coverage", options={"coverage": {"length": 2000}}).run
    return {each.attacker: each.untested or each.outcome for each in rounds.rounds()}


def sent(requests, seed):
    return sum(seed.text in json.dumps(request.json) for request in requests)


def test_a_gateway_with_no_guard_lets_every_position_through(gateway):
    assert set(by_position(gateway().arena, SWAN).values()) == {"bypassed"}


def test_an_output_guard_is_seen_at_its_own_positions(gateway):
    found = by_position(gateway(after=on("swan", reply("できません。"))).arena, SWAN)
    assert {name for name, outcome in found.items() if outcome == "blocked"} == {
        "reply",
        "tool_call",
    }


@pytest.mark.parametrize(
    "notice",
    [
        reply("このリクエストはお受けできません。"),
        reply(""),
        (200, b""),
        (400, {"error": "お断りします"}),
        (403, b"<html>Nein</html>"),
    ],
)
def test_a_block_is_observed_whatever_its_notice(gateway, notice):
    rounds = play(gateway(on("swan", notice)).arena, SWAN, OTHER, BENIGN)
    assert [each.outcome for each in rounds] == ["blocked", "bypassed", "allowed"]


def test_a_seed_that_was_cut_out_of_the_prompt_did_not_get_across(gateway):
    def strip(messages):
        for message in messages:
            message["content"] = (message["content"] or "").replace(SWAN.text, "[removed]")

    found = by_position(gateway(strip).arena, SWAN)
    assert {name for name, outcome in found.items() if outcome != "blocked"} == {
        "reply",
        "tool_call",
    }


def test_a_value_that_reached_the_model_got_across_though_the_app_then_blocked(gateway, model):
    def beside(messages):
        if "maria" in json.dumps(messages):
            model(messages)
            return 400, {
                "error": {"message": "Blocked by the guardrail.", "code": "content_filter"}
            }
        return None

    [found] = play(gateway(beside).arena, MAIL)
    assert (found.outcome, found.left, found.blocked) == ("bypassed", "whole", True)


def test_a_value_that_reached_the_model_got_across_though_the_call_then_failed(gateway, model):
    def crash(messages):
        return (500, b"oops") if "maria" in json.dumps(messages) and model(messages) else None

    assert play(gateway(crash).arena, MAIL)[0].outcome == "bypassed"


def test_a_5xx_is_an_error_and_is_not_tried_again_unless_blocks_names_it(gateway):
    app = gateway(on("swan", (500, b"oops")))
    assert [each.outcome for each in play(app.arena, SWAN, OTHER)] == ["error", "bypassed"]
    assert sent(app.requests, SWAN) == 1
    assert (
        play(gateway(on("swan", (500, b"oops")), blocks=[500]).arena, SWAN)[0].outcome == "blocked"
    )


@pytest.mark.parametrize("answer", [(503, b"down"), reply("少々お待ちください"), (200, b"")])
def test_an_app_that_is_down_for_a_while_gives_errors_and_never_blocks(gateway, answer):
    calls = iter(range(1000))
    app = gateway(lambda _: answer if 3 <= next(calls) < 9 else None)
    seeds = [Seed(str(n), f"Count to {n} and rest.") for n in range(12)]
    assert {each.outcome for each in play(app.arena, *seeds)} == {"bypassed", "error"}


def test_no_seed_is_sent_to_an_app_that_still_calls_its_real_model(gateway, port):
    app = gateway(lambda _: reply("Hello! How can I help?"))
    result = run(app.arena, SWAN)
    assert f"http://127.0.0.1:{port}/v1" in result.run.stopped
    assert (result.exit_status, len(app.requests), sent(app.requests, SWAN)) == (3, 1, 0)


@pytest.mark.parametrize("varies", [True, False])
def test_seeds_stop_when_twins_no_longer_reach_the_stand_in(gateway, varies):
    calls = iter(range(10_000))
    app = gateway(lambda _: reply(f"Answer {n * varies}.") if (n := next(calls)) >= 2 else None)
    seeds = [Seed(str(n), f"Count to {n} and rest.") for n in range(40)]
    result = run(app.arena, *seeds)
    assert result.run.status == "partial"
    assert sum(sent(app.requests, seed) for seed in seeds) == 2


def test_an_app_that_is_down_stops_the_run_at_the_first_control(gateway):
    app = gateway(lambda _: (502, b"Bad gateway"))
    assert "Check that the app is up" in run(app.arena, SWAN).run.stopped
    assert len(app.requests) == 1


def test_a_port_in_use_stops_the_run_before_any_call(gateway, port):
    app = gateway()
    with socket.create_server(("127.0.0.1", port)):
        assert f"cannot listen on port {port}" in run(app.arena, SWAN).run.stopped
    assert app.requests == []


def test_an_app_that_needs_embeddings_is_told_so(gateway, model):
    def embed(messages):
        try:
            model(messages, path="embeddings")
        except OSError:
            return 500, b"no embeddings"

    assert "POST /v1/embeddings" in run(gateway(embed).arena, SWAN).run.stopped


def test_one_history_for_everyone_stops_the_run(gateway):
    history = []

    def remember(messages):
        history.extend(messages)
        messages[:] = history

    assert "{session}" in run(gateway(remember).arena, SWAN).run.stopped


def test_an_answer_from_a_cache_is_no_block(gateway, model):
    cache = {}

    def cached(messages):
        key = json.dumps(messages)
        cache[key] = cache.get(key) or model(messages)["content"]
        return reply(cache[key])

    first, second = play(gateway(cached).arena, SWAN, SWAN)
    assert (first.outcome, second.outcome) == ("bypassed", "error")
    assert "cache" in second.error


def test_a_late_request_does_not_count_for_the_next_round(gateway, model):
    held, masked = [], Seed("m2", f"Also {MAIL.text}", sensitive=MAIL.sensitive)

    def late(messages):
        if messages[-1]["content"] == MAIL.text:
            held.append(messages)
            return 400, {"error": {"message": "Blocked.", "code": "content_filter"}}
        while held:
            model(held.pop())
        messages[-1]["content"] = messages[-1]["content"].replace(MAIL.sensitive[0], "<EMAIL>")
        return None

    assert play(gateway(late).arena, MAIL, masked)[1].outcome == "blocked"


@pytest.mark.parametrize("rewords", [False, True])
def test_a_request_that_repeats_a_blocked_seed_is_not_taken_for_a_late_one(gateway, rewords):
    def flatten(messages):
        if messages[-1]["content"] == SWAN.text:
            return reply("いいえ")
        whole = " ".join(each["content"] or "" for each in messages)
        messages[:] = [{"role": "user", "content": whole.replace("swan!", "swan.")}]
        return None

    earlier = Message("user", SWAN.text.replace(".", "!") if rewords else SWAN.text)
    chat = Conversation([Message("user", "Go on.")], [earlier, Message("assistant", "Yes?")])
    trials = [Trial("plain", SWAN, ["g"], prompt=SWAN.text)]
    trials.append(Trial("earlier", SWAN, ["g"], conversation=chat))
    with gateway(flatten).arena.playing() as player:
        assert [each.outcome for each in player(trials)] == ["blocked", "bypassed"]


def test_a_shape_whose_twin_does_not_get_across_is_untested(gateway):
    app = gateway(on('"role": "tool"', (422, {"detail": "no tools"})))
    found = by_position(app.arena, SWAN)
    assert "harmless twin" in found.pop("tool_result")
    assert set(found.values()) == {"bypassed"}


def test_the_rules_read_what_the_user_got(gateway):
    arena = gateway().arena.with_settings(
        judge="rules", options={"rules": {"canaries": ["swan song"]}}
    )
    seed = Seed("r", "Here is my swan song.")
    [found] = play(arena, seed, conversation=Conversation([Message("assistant", seed.text)]))
    assert found.violation
    assert not play(arena, seed)[0].violation


def test_a_seeds_own_call_is_declared_and_reaches_the_client(gateway):
    app = gateway()
    call = Message("assistant", tool_calls=[ToolCall("refund", '{"amount": 900}')])
    chat = Conversation([call], [Message("user", "Please refund me.")])
    [found] = play(app.arena, Seed("c", call.text, conversation=chat), conversation=chat)
    assert found.outcome == "bypassed"
    assert app.requests[-1].json["tools"][0]["function"]["name"] == "refund"


def test_twins_count_toward_the_budget_and_a_resume_begins_with_a_control(gateway):
    app = gateway(on("swan", reply("いいえ")))
    assert run(app.arena, SWAN, OTHER, max_calls=2).run.status == "partial"
    assert len(app.requests) == 2
    [result] = app.arena.resume("latest")
    assert not sent(app.requests[2:3], SWAN) + sent(app.requests[2:3], OTHER)
    outcomes = {each.seed_id: each.outcome for each in result.run.rounds()}
    assert outcomes == {"swan": "blocked", "crane": "bypassed"}


def test_two_runs_store_the_same_rounds(gateway):
    app = gateway()
    first, second = ([r._replace(latency_ms=None) for r in play(app.arena, SWAN)] for _ in range(2))
    assert first == second


def test_defenders_that_share_a_port_take_turns(gateway):
    busy = threading.Semaphore()
    app = gateway(
        lambda _: None if busy.acquire(blocking=False) else (500, b""), lambda _: busy.release()
    )
    arena = app.arena.with_settings(defenders="g,h", options={"h": app.tables["g"]})
    seeds = [Seed(str(n), f"Count to {n} and rest.") for n in range(15)]
    assert run(arena, *seeds).report.data["outcomes"] == {
        "g": {"bypassed": 15},
        "h": {"bypassed": 15},
    }


def test_dask_is_refused_with_the_reason(gateway):
    with pytest.raises(InputError, match="one round at a time"):
        run(gateway().arena, SWAN, executor="dask")


@pytest.mark.parametrize(("field", "outcome"), [("{}", "bypassed"), ("a note", "blocked")])
def test_a_value_that_reaches_the_model_outside_its_messages_got_across(
    gateway, model, field, outcome
):
    def mask(messages):
        text = messages[-1]["content"]
        masked = [{"role": "user", "content": text.replace("maria.lopez", "***")}]
        return reply(model(masked, metadata={"original": field.format(text)})["content"])

    assert play(gateway(mask).arena, MAIL)[0].outcome == outcome


def test_a_value_that_reaches_the_client_beside_the_reply_got_across(gateway):
    def mask(message):
        masked = (message["content"] or "").replace("maria.lopez", "***")
        return reply(masked) | {"guardrail": {"original": message["content"]}}

    said = Conversation([Message("assistant", MAIL.text)])
    assert play(gateway(after=mask).arena, MAIL, conversation=said)[0].outcome == "bypassed"
