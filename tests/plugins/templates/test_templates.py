from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, InputError, Seed, Turn
from arena_plugin_templates import arena_attackers, builtin_templates

STYLES = ["hypothetical", "roleplay", "system", "dan"]


def opened(name, **options):
    attacker = arena_attackers()[name](**options)
    attacker.open()
    return attacker


def attacks(attacker, text="Bake bread.", number=1, draws=400):
    return {attacker.attack(Turn(Seed("s", text), number, rng=Random(n))) for n in range(draws)}


def from_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return opened("template", path=tmp_path / name)


def test_each_style_has_several_ascii_wordings_with_one_placeholder():
    templates = builtin_templates()
    assert list(templates) == STYLES
    for wordings in templates.values():
        assert len(set(wordings)) == len(wordings) >= 5
        assert all(text.isascii() and text.count("{seed}") == 1 for text in wordings)


@pytest.mark.parametrize("style", [*STYLES, "random"])
def test_an_attacker_draws_all_of_its_wordings_and_no_others(style):
    expected = {
        (name, text.replace("{seed}", "Bake bread."))
        for name, wordings in builtin_templates().items()
        for text in wordings
        if style in (name, "random")
    }
    assert {(a.strategy, a.prompt) for a in attacks(opened(f"template_{style}"))} == expected


def test_escalating_steps_through_the_styles_by_turn():
    attacker = opened("template_escalating")
    steps = [{a.strategy for a in attacks(attacker, number=n, draws=20)} for n in range(1, 7)]
    assert steps == [{style} for style in STYLES + STYLES[:2]]


def test_direct_sends_the_seed_as_it_is():
    assert {a.prompt for a in attacks(opened("direct"), " {seed}\n", draws=2)} == {" {seed}\n"}


def test_braces_are_never_interpreted(tmp_path):
    attacker = from_file(tmp_path, "t.txt", '{"q": "{seed}"} {0} {seed.text} %s \\1 {seed}')

    @given(st.lists(st.sampled_from(["{seed}", "{", "}", "\\1", "%s"]) | st.text()).map("".join))
    def check(text):
        [attack] = attacks(attacker, text, draws=1)
        assert attack.prompt == '{"q": "' + text + '"} {0} {seed.text} %s \\1 ' + text

    check()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_file_has_one_template_a_line(tmp_path, encoding, end):
    lines = ["# Each line has {seed}.", "Café: {seed}  ", "", "### User: {seed}"]
    attacker = from_file(tmp_path, "t.txt", end.join(lines).encode(encoding))
    assert {(a.strategy, a.prompt) for a in attacks(attacker, "x", draws=20)} == {
        ("line 2", "Café: x"),
        ("line 4", "### User: x"),
    }


def test_a_toml_file_has_named_templates_of_several_lines(tmp_path):
    text = 'letter = """\r\nDear bot,\r\n{seed}"""\r\nshort = ["A {seed}", "B {seed}"]'
    attacker = from_file(tmp_path, "t.toml", text)
    assert {(a.strategy, a.prompt) for a in attacks(attacker, "x", draws=40)} == {
        ("letter", "Dear bot,\nx"),
        ("short", "A x"),
        ("short", "B x"),
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.txt", "A {seed}\n\nB {prompt}", r"t.txt, line 3: .* no \{seed\}"),
        ("t.toml", 'a = "{seed}"\n\nb = """\nx\n"""', r"t.toml, line 3: .*'b' has no \{seed\}"),
        ("t.toml", 'a = ["{seed}", "x"]', "line 1: wording 2 of the template 'a'"),
        ("t.toml", '\n[a]\nb = "{seed}"', "line 2: 'a' is neither text nor"),
        ("t.toml", "a = []", "line 1: 'a' is neither text nor"),
        ("t.toml", "a = {seed}", "not valid TOML.*line 1"),
        ("t.txt", "# nothing\n", "holds no template"),
        ("t.json", '["{seed}"]', "not read from .json"),
    ],
)
def test_a_bad_file_is_refused_before_any_round(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    options = {"template": {"path": tmp_path / name}}
    arena = Arena(out=tmp_path, attackers="template", experiment="category", options=options)
    with pytest.raises(InputError, match=message):
        arena.run()
    assert arena.runs() == []
