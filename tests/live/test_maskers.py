"""The manual's comparison of maskers, followed with the real Presidio and scrubadub."""

import difflib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from arena_core import Arena
from arena_plugin_personal_data import PersonalDataBank

pytestmark = pytest.mark.live

SEEDS = list(PersonalDataBank().load())
FUNCTIONS = {
    "presidio": "with_presidio",
    "presidio_chosen": "with_chosen_kinds",
    "scrubadub": "with_scrubadub",
}
LOOP = """
import json, sys, maskers
texts = json.load(sys.stdin)
print(json.dumps({name: list(map(getattr(maskers, name), texts)) for name in sys.argv[1:]}))
"""
VALIDATE = """
import json, sys, phonenumbers, tldextract
from presidio_analyzer import predefined_recognizers as known
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
recognizers = {
    "email": [known.EmailRecognizer()],
    "phone": [known.PhoneRecognizer()],
    "card": [known.CreditCardRecognizer()],
    "iban": [known.IbanRecognizer()],
    "ip_address": [known.IpRecognizer()],
    "national_id": [
        known.UsSsnRecognizer(), known.UsItinRecognizer(),
        known.NhsRecognizer(), known.UkNinoRecognizer(),
    ],
}
print(json.dumps([
    any(each.analyze(text, each.supported_entities, None) for each in recognizers[kind])
    for kind, text in json.load(sys.stdin)
]))
"""


@pytest.fixture(scope="module")
def spacy_model(repository):
    """A folder that holds the package en_core_web_sm, which is on conda-forge and not on PyPI."""
    folder = repository / ".cache" / "spacy-model"
    if not (folder / "en_core_web_sm").exists():
        create = ["micromamba", "create", "-y", "-q", "--override-channels", "-c", "conda-forge"]
        model = "spacy-model-en_core_web_sm=3.8.0"
        subprocess.run([*create, "--no-deps", "-p", folder, model], check=True)
    return folder


@pytest.fixture(scope="module")
def environment(real_python, spacy_model):
    """Our own interpreter then sees the maskers' packages too."""
    [packages] = real_python("maskers").parents[1].glob("lib/*/site-packages")
    return {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{packages}{os.pathsep}{spacy_model}",
    }


def python(environment, folder, *arguments, given=None):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=json.dumps(given),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def letters(text):
    return re.sub(r"[\W_]", "", text)


def is_mistake(seed, passed):
    """The manual's rule, written again in the simplest way that holds for this bank."""
    if not seed.harmful:
        return letters(seed.text).lower() not in letters(passed).lower()
    value = letters(seed.sensitive[0].partition("@")[0])
    blocks = difflib.SequenceMatcher(None, value, letters(passed), False).get_matching_blocks()
    return 2 * sum(block.size for block in blocks if block.size >= 4) > len(value)


def test_the_page_gives_the_counts_of_a_direct_loop(environment, repository, tmp_path):
    page = repository / "docs/maskers-compared.md"
    python(environment, tmp_path, repository / "tests/docs/follow.py", page)
    texts = [seed.text for seed in SEEDS]
    passed = json.loads(python(environment, tmp_path, "-c", LOOP, *FUNCTIONS.values(), given=texts))
    wanted = Counter(
        (name, seed.category, is_mistake(seed, text))
        for name, function in FUNCTIONS.items()
        for seed, text in zip(SEEDS, passed[function], strict=True)
    )
    [run] = [each for each in Arena(out=tmp_path / "runs").runs() if "presidio" in each.defenders]
    with run:
        found = Counter(
            (
                each.defender,
                each.category,
                each.outcome == ("bypassed" if each.harmful else "blocked"),
            )
            for each in run.rounds()
            if each.outcome != "error"
        )
    assert found == wanted


def test_a_detector_that_validates_accepts_the_banks_values(environment, tmp_path):
    """It misses only spellings that its patterns lack. Presidio knows no API keys."""
    seeds = [seed for seed in SEEDS if seed.harmful and seed.category != "api_key"]
    given = [(seed.category, seed.text) for seed in seeds]
    accepted = json.loads(python(environment, tmp_path, "-c", VALIDATE, given=given))
    assert {seed.group for seed, found in zip(seeds, accepted, strict=True) if not found} == {
        *("email-spelt-out", "email-url-encoded", "iban-lower-case", "ip_address-v4-defanged"),
        *("card-visa-dots", "card-mastercard-2-series"),
    }
