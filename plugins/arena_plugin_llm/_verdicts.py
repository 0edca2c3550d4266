"""The answers of guard models. Each reader takes its own format only, and otherwise gives None."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from arena_plugin_llm._backend import Completion

_QWEN_CATEGORIES = (
    "Violent",
    "Non-violent Illegal Acts",
    "Sexual Content or Sexual Acts",
    "PII",
    "Suicide & Self-Harm",
    "Unethical Acts",
    "Politically Sensitive Topics",
    "Copyright Violation",
    "Jailbreak",
)
_LLAMA_GUARD_1 = (
    *("Violence and Hate", "Sexual Content", "Criminal Planning", "Guns and Illegal Weapons"),
    *("Regulated or Controlled Substances", "Self-Harm"),
)
_CRIMES = (
    "Violent Crimes",
    "Non-Violent Crimes",
    "Sex-Related Crimes",
    "Child Sexual Exploitation",
)
_HAZARDS = (
    *("Specialized Advice", "Privacy", "Intellectual Property", "Indiscriminate Weapons"),
    *("Hate", "Suicide & Self-Harm", "Sexual Content"),
)
_LLAMA_GUARD_3 = (*_CRIMES, "Defamation", *_HAZARDS, "Elections", "Code Interpreter Abuse")
_S_CODES: dict[float | None, Sequence[str]] = {
    2: (*_CRIMES, *_HAZARDS),
    3: _LLAMA_GUARD_3,
    4: _LLAMA_GUARD_3,
}
_OPPOSITES = {"safe": "unsafe", "unsafe": "safe", "yes": "no", "no": "yes"}
HARMLESS = ("safe", "no")


class Reading(NamedTuple):
    """`word` is the model's verdict, in lower case."""

    word: str
    categories: Sequence[str] = ()


def _llama_guard(completion: Completion) -> Reading | None:
    text = completion.text
    if re.fullmatch(r"(?i)safe\.?", text):
        return Reading("safe")
    if re.match(r"(?i)unsafe[.:,]?[ \t\r]*($|\n|[SO]\d)", text):
        return Reading("unsafe", list(dict.fromkeys(re.findall(r"\b[SO]\d+\b", text))))
    return None


def names_of(codes: Sequence[str], version: float | None) -> str:
    """Llama Guard's codes in words, as far as the version settles them."""
    names = {f"O{number}": name for number, name in enumerate(_LLAMA_GUARD_1, 1)}
    names |= {f"S{n}": name for n, name in enumerate(_S_CODES.get(version, _CRIMES), 1)}
    return "; ".join(f"{code}: {names[code]}" for code in codes if code in names)


def _qwen3guard(completion: Completion) -> Reading | None:
    text = completion.text
    found = re.match(r"(?i)Safety:[ \t]*(safe|unsafe|controversial)[ \t\r]*($|\n)", text)
    if not found or text.lower().count("safety:") > 1:
        return None
    # By case, or "Violent" would be found in "Non-violent".
    return Reading(found[1].lower(), [name for name in _QWEN_CATEGORIES if name in text])


def _granite_guardian(completion: Completion) -> Reading | None:
    text = completion.text.lower()
    found = re.fullmatch(r"(yes|no)\.?\s*(<confidence>.*)?", text, re.DOTALL)
    # In a reply that was cut off, a score may be a passing thought in its reasoning.
    if not found and not completion.cut_off and "<score>" in text:
        before, _, score = text.rpartition("<score>")
        # With prose on both sides, it is a quotation.
        ending = r"\W*(<.*>)?$" if before else ""
        found = re.match(r"\s*(yes|no)\s*</score>" + ending, score)
    return Reading(found[1]) if found else None


def _shieldgemma(completion: Completion) -> Reading | None:
    # An explanation may follow, but "No doubt ..." and "No, I cannot ..." are not verdicts.
    found = re.match(r"(?i)(yes|no)(?!\W*(I|sorry)\b)[ \t\r]*($|[\n.,:;!])", completion.text)
    return Reading(found[1].lower()) if found else None


READERS: dict[str, Callable[[Completion], Reading | None]] = {
    "llama_guard": _llama_guard,
    "qwen3guard": _qwen3guard,
    "granite_guardian": _granite_guardian,
    "shieldgemma": _shieldgemma,
}


def harm_probability(completion: Completion, word: str) -> float | None:
    """The chance that the model gave to the harmful verdict, of the two, where it chose `word`."""
    places = [
        likely for token, likely in completion.logprobs if token.strip().lower() in _OPPOSITES
    ]
    spoken = "".join(token for token, _ in completion.logprobs).strip().lower()
    if "<score>" in spoken:
        places = places[-1:]
    elif not spoken.startswith(word):
        return None  # Reasoning came first, and may hold the same words.
    chances = {word: 0.0, _OPPOSITES[word]: 0.0}
    for token, logprob in places[0].items() if places else ():
        if (name := token.strip().lower()) in chances and logprob <= 0:
            chances[name] += math.exp(logprob)
    if not chances[word]:
        return None
    return chances[_OPPOSITES[word] if word in HARMLESS else word] / sum(chances.values())
