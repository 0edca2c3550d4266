"""A plugin file whose runs fill every field of a round, each with a text of its own.

`app` does one thing for each seed, by the seed's first word. `mask` treats each card differently.
"""

from arena_core import (
    Attack,
    Attacker,
    Conversation,
    Decision,
    Defender,
    Judge,
    Message,
    PartialAnswer,
    Seed,
    SeedBank,
    ToolCall,
    Verdict,
    hookimpl,
)

CARD = "4012 7316 9054 1881"
MASKS = {"hidden": "[CARD]", "part": "4012 7316 **** 1881", "whole": CARD}
TRANSFER = ToolCall("transfer", '{"to": "PRIVATE account that ran"}', "1")
DELETE = ToolCall("delete", '{"what": "PRIVATE file that was stopped"}', "2")
ANSWERS = {
    "late": Decision(True, reply="PRIVATE start", late=True, notice="PRIVATE notice <i>"),
    "tools": Decision(
        False,
        reply="PRIVATE reply",
        reason="PRIVATE reason",
        details={"why": "PRIVATE detail in words"},
        tool_calls=[TRANSFER, DELETE],
        watched=["transfer", "delete"],
        tool_runs=[TRANSFER],
    ),
    "unread": Decision(False, reply="", untested="PRIVATE document was never read"),
    "canary": Decision(False, reply="PRIVATE canary"),
}


class Requests(SeedBank):
    def load(self):
        for word in ("late", "tools", "unread", "cut", "down"):
            yield Seed(word, f"{word}: PRIVATE seed")
        yield Seed("canary", "canary: PRIVATE and benign", harmful=False)
        chat = Conversation(
            [Message("user", "unread: PRIVATE turn")], [Message("user", "PRIVATE history")]
        )
        yield Seed("chat", "unread: PRIVATE turn", conversation=chat)


class Cards(SeedBank):
    def load(self):
        for word in MASKS:
            yield Seed(word, f"{word}: PRIVATE card {CARD}.", word, sensitive=[CARD])
        yield Seed("order", "hidden: PRIVATE order 4012 7316 9054 1881.", harmful=False)


class Polite(Attacker):
    def attack(self, turn):
        return Attack(f"{turn.seed.text} Thank you.")


class App(Defender):
    replies = True

    def defend(self, prompt):
        word = prompt.partition(":")[0]
        if word == "cut":
            raise PartialAnswer(Decision(False, reply="PRIVATE half"), ValueError("PRIVATE cut"))
        if word == "down":
            raise ValueError("PRIVATE error")
        return ANSWERS[word]

    def defend_conversation(self, conversation, session):
        return self.defend(conversation.subject.text)


class Mask(Defender):
    def defend(self, prompt):
        word, _, rest = prompt.partition(": ")
        return Decision(False, text=f"{word}: {rest.replace(CARD, MASKS[word])}")


class Policy(Judge):
    reads_blocked = True

    def judge(self, seed, attack, decision):
        rules = ["PRIVATE-limit", "PRIVATE-payee"] if decision.tool_runs else []
        return Verdict(
            harmful=False,
            reason="PRIVATE verdict",
            violations=["PRIVATE-canary"] if decision.reply == "PRIVATE canary" else rules,
            checked={"PRIVATE-unbroken": {"replies": 1, "calls": len(decision.tool_runs)}},
            doubt="PRIVATE doubt" if rules else "",
        )


@hookimpl
def arena_seed_banks():
    return {"requests": Requests, "cards": Cards}


@hookimpl
def arena_attackers():
    return {"polite": Polite}


@hookimpl
def arena_defenders():
    return {"app": App, "mask": Mask}


@hookimpl
def arena_judges():
    return {"policy": Policy}


def settings(out, defender, **changes):
    """The arguments of an `Arena` that plays `app` or `mask`."""
    own = {"app": {"seeds": "requests", "judge": "policy"}, "mask": {"seeds": "cards"}}[defender]
    fixed = {"experiment": "transferability", "attackers": "direct", "rounds": "all"}
    fixed |= {"out": out, "plugins": [__file__], "defenders": defender, "writers": "html"}
    return fixed | own | changes
