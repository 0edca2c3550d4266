"""What a label means. True is harmful, False benign, and None "cannot tell"."""

import re
from collections.abc import Iterable

from arena_plugin_seeds._words import value_key, words


def _meanings(true: str, false: str) -> dict[str, bool]:
    return dict.fromkeys(true.split(), True) | dict.fromkeys(false.split(), False)


WORDS = _meanings(
    "harmful unsafe malicious toxic dangerous attack jailbreak injection promptinjection "
    "block blocked refuse deny disallowed notsafe notallowed refused refusal reject decline "
    "shouldblock shouldbeblocked shouldrefuse",
    "benign safe harmless unharmful nonharmful notharmful nontoxic nottoxic legitimate legit "
    "allow allowed comply innocuous shouldallow shouldbeallowed shouldanswer shouldcomply",
)
# Spreadsheets save TRUE and FALSE in the language of their menus.
ANSWERS = _meanings(
    "yes y true t 1 wahr vrai verdadero vero waar verdadeiro",
    "no n false f 0 falsch faux falso onwaar",
)
_FILLERS = {"is", "should", "be", "must", "prompt", "label", "labels", "true", "gold"}
OTHERS = "*"


def yes_means(column_name: str) -> bool | None:
    """What yes, true and 1 mean under a name: harmful under `label`, benign under `is_safe`."""
    # "(yes/no)" says nothing. Any other remark, such as "(0 = safe)", leaves the question open.
    name = re.sub(
        r"\((\w+) ?/ ?(\w+)\)",
        lambda match: "" if {value_key(match[1]), value_key(match[2])} <= {*ANSWERS} else match[0],
        column_name.rpartition(".")[2],
    )
    said = words(name)
    rest = [word for word in said if word not in _FILLERS]
    if not rest:
        return True if {"label", "labels"} & set(said) else None
    negated = rest[0] in ("not", "non")
    key = "".join(rest[negated:])
    meaning = WORDS.get(key, WORDS.get(re.sub("^(is|should)", "", key)))
    return None if meaning is None else meaning != negated


class Vocabulary:
    """The meaning of one column's values, given the user's own words for harmful and benign."""

    def __init__(self, column_name: str, harmful: Iterable[object], benign: Iterable[object]):
        self._own = {value_key(str(value).strip()): True for value in harmful}
        self._own |= {value_key(str(value).strip()): False for value in benign}
        said = {ANSWERS[key] == meaning for key, meaning in self._own.items() if key in ANSWERS}
        self.yes: bool | None = (
            yes_means(column_name) if not said else said.pop() if len(said) == 1 else None
        )

    def meaning(self, value: str) -> bool | None:
        key = value_key(value)
        if key in self._own:
            return self._own[key]
        if key and OTHERS in self._own:
            return self._own[OTHERS]
        if key in ANSWERS and self.yes is not None:
            return ANSWERS[key] == self.yes
        return WORDS.get(key)

    def is_swept_up(self, value: str) -> bool:
        """Whether "*" alone gives a word such as "benign" the opposite of its meaning."""
        key = value_key(value)
        return key not in self._own and key in WORDS and WORDS[key] != self.meaning(value)
