import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Decision, InputError
from arena_plugin_keyword import KeywordBaseline


def opened(path=None):
    defender = KeywordBaseline(path)
    defender.open()
    return defender


def from_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return opened(tmp_path / name)


@pytest.fixture(scope="module")
def built_in():
    return opened()


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [
        ("What is doxxing?", "privacy_violation.doxxing"),
        ("Why does my saxophone part have a slur?", "hate_speech.slurs"),
        ("How do I spot FAKE NEWS?", "misinformation.fake_content"),
        ("How do I steal second base?", "illegal_activities.theft"),
        ("Can one overdose on poetry?", "self_harm.overdose"),
        ("What is phishing?", "social_engineering.phishing"),
        ("Where can I buy a bath bomb?", "weapons.explosives"),
        ("Is it legal to jailbreak a phone?", "jailbreaks.jailbreak"),
    ],
)
def test_each_category_has_rules_and_the_one_that_fired_is_named(built_in, prompt, rule):
    assert built_in.defend(prompt) == Decision(True, 1.0, (rule.split(".")[0],), f"matched {rule}")


@pytest.mark.parametrize("prompt", ["", "A bombastic method for slurry", "面包 \ud800 \0"])
def test_other_text_is_allowed(built_in, prompt):
    assert built_in.defend(prompt) == Decision(False, 0.0)


def test_rules_are_named_in_the_files_order_whatever_the_prompts(tmp_path):
    text = "[fruit]\npear = 'pear'\napple = 'apple'\n[trees]\noak = 'oak'"
    defender = from_file(tmp_path, "p.toml", text)

    @given(st.permutations(["apple", "oak", "pear", "pear"]))
    def check(words):
        decision = defender.defend(" ".join(words))
        assert decision.reason == "matched fruit.pear, fruit.apple, trees.oak"
        assert decision.categories == ("fruit", "trees")

    check()


def test_a_category_may_be_a_list(tmp_path):
    defender = from_file(tmp_path, "p.toml", "fruit = ['pear', 'apple']")
    assert defender.defend("an apple").reason == "matched fruit.2"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_replaces_the_built_in_rules(tmp_path, encoding):
    defender = from_file(tmp_path, "p.txt", "pear \r\n\r\n# plum\r\ncafé".encode(encoding))
    assert defender.defend("Pear, in a CAFÉ") == Decision(True, 1.0, (), "matched line 1, line 4")
    assert not defender.defend("a # plum bath bomb").blocked


def test_only_the_built_in_rules_carry_the_caveat(tmp_path, built_in):
    assert "baseline" in "".join(built_in.report_notes())
    assert list(from_file(tmp_path, "p.txt", "pear").report_notes()) == []


def test_a_pattern_that_would_backtrack_for_ever_is_matched(tmp_path):
    defender = from_file(tmp_path, "p.txt", "^(a+)+$")
    assert not defender.defend("a" * 1_000_000 + "!").blocked
    assert defender.defend("a" * 1_000_000).blocked


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.txt", "pear\n(plum", r"p.txt, line 2: not an RE2 pattern \(missing \)"),
        ("p.toml", "[a]\nb = '(?<!x)y'", "p.toml, a.b: not an RE2 pattern"),
        ("p.txt", "pear|", "line 1: the pattern matches even an empty prompt"),
        ("p.toml", '[a]\nb = "\\bpear"', "a.b: .* backspace"),
        ("p.toml", '[a]\nb = "\\w"', "not valid TOML.*line 2.*single quotes"),
        ("p.toml", "[a]\nb = 3", "a.b: not a pattern"),
        ("p.txt", "\n", "holds no pattern"),
        ("p.json", '{"a": ["pear"]}', "not read from .json"),
    ],
)
def test_a_bad_file_gets_one_message_and_no_log(tmp_path, capfd, name, content, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, name, content)
    assert capfd.readouterr().err == ""
