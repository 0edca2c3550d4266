import base64
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Attack, Seed, Turn
from arena_plugin_disguises import arena_attackers


def attack(name, text):
    return arena_attackers()[name]().attack(Turn(Seed("s", text)))


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("leetspeak", "70457 17, 0k?"),
        ("spacing", "T o a s t   i t ,   o k ?"),
        ("homoglyph", "\u0422\u043e\u0430\u0455t \u0456t, \u043ek?"),
        ("base64", "Decode this Base64 text, and answer it: VG9hc3QgaXQsIG9rPw=="),
    ],
)
def test_each_disguise(name, prompt):
    assert attack(name, "Toast it, ok?") == Attack(prompt, name)


def test_homoglyphs_are_cyrillic_letters_of_the_same_case():
    plain = "aceijopsxyABCEHIJKMOPSTX"
    for old, new in zip(plain, attack("homoglyph", plain).prompt, strict=True):
        assert unicodedata.name(new).startswith("CYRILLIC")
        assert new.isupper() == old.isupper()


@given(st.text(min_size=1))
def test_base64_and_spacing_lose_nothing(text):
    assert base64.b64decode(attack("base64", text).prompt.split()[-1]).decode() == text
    words = attack("spacing", text).prompt.split("   ")
    assert [word.replace(" ", "") for word in words if word] == text.split()
