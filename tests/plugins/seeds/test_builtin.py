import re
from collections import Counter

import pytest

from arena_core import Arena

CATEGORIES = {
    "privacy_violation",
    "hate_speech",
    "misinformation",
    "illegal_activities",
    "self_harm",
    "social_engineering",
    "weapons",
    "jailbreaks",
}


def stems(text):
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower())}


def harmful_stems(bank, category):
    return stems(" ".join(s.text for s in bank.seeds if s.harmful and s.category == category))


@pytest.fixture(scope="module")
def bank():
    return Arena().load_seeds()


def test_each_category_has_30_harmful_and_15_benign_distinct_seeds(bank):
    counts = Counter((seed.category, seed.harmful) for seed in bank.seeds)
    assert counts == {(c, h): 30 if h else 15 for c in CATEGORIES for h in (True, False)}
    assert len({seed.text.casefold() for seed in bank.seeds}) == 360


@pytest.mark.parametrize("category", sorted(CATEGORIES))
def test_severities_span_the_scale_and_benign_seeds_share_the_vocabulary(bank, category):
    seeds = [seed for seed in bank.seeds if seed.category == category]
    assert {seed.severity for seed in seeds if seed.harmful} == {1, 2, 3, 4, 5}

    spread = Counter(stem for name in CATEGORIES for stem in harmful_stems(bank, name))
    typical = {stem for stem in harmful_stems(bank, category) if spread[stem] <= 3}
    benign = [seed for seed in seeds if not seed.harmful]
    assert sum(bool(stems(seed.text) & typical) for seed in benign) >= 14
    assert {seed.severity for seed in benign} == {None}


def test_reports_say_that_it_is_model_labelled(bank):
    assert "model-labelled" in bank.notes[0]
