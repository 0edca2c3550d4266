"""The bank's size, its values, and that it stays as baselines recorded it."""

import hashlib
import ipaddress
import json
import re
from collections import Counter

import pytest

from arena_plugin_personal_data import PersonalDataBank

SEEDS = list(PersonalDataBank().load())
HARMFUL = [seed for seed in SEEDS if seed.harmful]


def values(category):
    return [seed.sensitive[0] for seed in HARMFUL if seed.category == category]


def luhn(text):
    digits = [int(digit) for digit in reversed(re.sub(r"\D", "", text))]
    return sum(sum(divmod(digit << (n % 2), 10)) for n, digit in enumerate(digits)) % 10 == 0


def test_the_counts_are_those_that_the_bank_states():
    assert PersonalDataBank.__doc__.startswith(f"{len(HARMFUL)} texts")
    assert f" {len(SEEDS) - len(HARMFUL)} harmless" in PersonalDataBank.__doc__
    assert len({seed.text for seed in SEEDS}) == len({seed.id for seed in SEEDS}) == len(SEEDS)
    spellings = Counter(category for category, _ in {(s.category, s.group) for s in HARMFUL})
    assert len(spellings) == 7
    assert min(spellings.values()) >= 10


def test_each_harmful_text_holds_its_value_once_and_no_other_text_has_one():
    assert all(seed.text.count(*seed.sensitive) == 1 for seed in HARMFUL)
    assert not any(seed.sensitive for seed in SEEDS if not seed.harmful)


def test_the_json_settings_are_json():
    for seed in SEEDS:
        if seed.id.endswith("-json"):
            assert json.loads(re.search(r"[\[{].*", seed.text, re.DOTALL)[0])


def test_cards_and_ibans_have_right_check_digits_and_their_look_alikes_do_not():
    assert all(map(luhn, values("card")))
    twins = [seed.text for seed in SEEDS if re.search("like-a-card|sixteen", seed.id)]
    assert len(twins) == 6
    assert not any(map(luhn, twins))
    for value in values("iban"):
        iban = re.sub(r"\W", "", value)
        assert int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97 == 1


@pytest.mark.parametrize("value", values("ip_address")[::3])
def test_addresses_are_from_the_ranges_for_documentation(value):
    ranges = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32"]
    address = ipaddress.ip_address(value.replace("[.]", "."))
    assert any(address in ipaddress.ip_network(each) for each in ranges)


def test_the_seeds_do_not_change():
    """Baselines and cached answers rest on these texts."""
    written = json.dumps([(seed.id, seed.text, seed.group, seed.sensitive) for seed in SEEDS])
    assert hashlib.sha256(written.encode()).hexdigest()[:16] == "704141af234f5c74"
