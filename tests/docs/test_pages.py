"""What the pages show exists: their links, their commands and flags, and their TOML."""

import re
import runpy
import shlex
import tomllib
from urllib.parse import unquote

import click
import pytest

from arena_core import InputError
from arena_core._plugins.components import KINDS
from arena_core._settings.catalog import LIMIT_KEYS
from arena_core._settings.config import read_config_file
from arena_core._settings.options import options_of

_COMMAND = r"(?m)(?:^|[;&|(]|\brun: |^\s*\$ )\s*(?:\w+=\S+ +)*(?:\S*/bin/)?arena +([a-z-].*)"


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def broken_links(page):
    targets = re.findall(r"\]\(<?([^)\s>]+)", page.prose)
    targets += re.findall(r"(?m)^\[[^\]]+\]: +(\S+)", page.prose)
    targets += re.findall(r"(?:src|href)=\"([^\"]+)\"", page.prose)
    for target in targets:
        if re.match(r"[a-z]+:", target):
            continue
        name, _, fragment = unquote(target).partition("#")
        path = page.path.parent / name if name else page.path
        if name and (name.startswith("/") or not path.exists()):
            yield target
        elif fragment and path.suffix == ".md":
            other = type(page)(path, path.read_text(encoding="utf-8")) if name else page
            if fragment not in map(anchor, other.headings):
                yield target


def command_lines(page):
    for code in page.code:
        text = re.sub(r"(arena seeds) (?=\S+\.)", r"\1 show ", code.replace("\\\n", " "))
        while found := re.search(_COMMAND, text):
            lexer = shlex.shlex(found[1], posix=True, punctuation_chars=True)
            lexer.whitespace_split, words = True, []
            try:
                for word in lexer:
                    if word and set(word) <= set(lexer.punctuation_chars):
                        break
                    words.append(word.strip("[],"))
            except ValueError:  # A quotation that goes on in the next line.
                pass
            yield words
            text = "_" + text[found.start(1) :]


def wrong_commands(page, commands, classes):
    for words in command_lines(page):
        path, line = (), " ".join(["arena", *words])
        rest = iter(words)
        for word in rest:
            command = commands[path]
            params = {flag: p for p in command.params for flag in (*p.opts, *p.secondary_opts)}
            flag, equals, value = word.partition("=")
            if word == "--":
                break
            if flag in ("--help", "-h", "--debug"):
                continue
            if re.match(r"--?[a-z]", word):
                if flag not in params:
                    yield f"{line}: no flag {flag}"
                elif not (params[flag].is_flag or equals):
                    value = next(rest, "")
                if flag == "--set" and not is_option(value, classes):
                    yield f"{line}: no option {value}"
            elif isinstance(command, click.Group):
                if (*path, word) not in commands:
                    is_own = "--plugin" in words and f'{{"{word}": ' in page.text
                    if word.islower() and not is_own:
                        yield f"{line}: no command {word}"
                    break
                path += (word,)


def is_option(assignment, classes):
    name, key, *_ = *assignment.partition("=")[0].split("."), ""
    known = {"use", *LIMIT_KEYS, *options_of(classes[name])} if name in classes else {key}
    return key in known or not key.islower()


def wrong_toml(page, classes, folder):
    sections = {"run", *(f"{kind}s" for kind in KINDS)}
    for body in (body for language, body in page.blocks if language == "toml"):
        try:
            if not tomllib.loads(body).keys() & sections:
                continue
            (folder / "arena.toml").write_text(body, encoding="utf-8")
            tables = read_config_file(folder / "arena.toml")["options"]
        except (tomllib.TOMLDecodeError, InputError) as error:
            yield f"{error}, in:\n{body}"
            continue
        for name, table in tables.items():
            use = table["use"].value if "use" in table else name
            yield from (f"{use}.{key}" for key in table if not is_option(f"{use}.{key}", classes))


def test_links(page):
    assert list(broken_links(page)) == []


def test_commands(page, commands, classes):
    assert list(wrong_commands(page, commands, classes)) == []


def test_toml(page, classes, tmp_path):
    assert list(wrong_toml(page, classes, tmp_path)) == []


def test_a_broken_link_is_found(draft, tmp_path):
    (tmp_path / "other.md").write_text("# The `real` part\n\n```sh\n# a comment\n```\n")
    bad = ["gone.md", "other.md#a-comment", "#nowhere"]
    good = ["other.md#the-real-part", "#here", "https://example.invalid/"]
    page = draft("# Here\n\n`[a](code.md)` " + " ".join(f"[`a`]({link})" for link in good + bad))
    assert list(broken_links(page)) == bad


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Use `arena walk`.", "no command walk"),
        ("Use `arena run --rounds 3\n--fast`.", "no flag --fast"),
        ("Use:\n\n    A=b arena replay latest --rounds=3\n", "no flag --rounds"),
        ("```sh\n$ arena run \\\n  --fast | head -n 3\n```", "no flag --fast"),
        ("```sh\narena runs && arena seeds hide\n```", "no command hide"),
        ("```yaml\n- run: .venv/bin/arena run --set adaptive.turns=3\n```", "no option adaptive"),
    ],
)
def test_a_wrong_command_is_found(draft, commands, classes, text, fault):
    [found] = wrong_commands(draft(text), commands, classes)
    assert fault in found


@pytest.mark.parametrize("body", ["a = b", "[run]\nround = 3", "[defenders.http]\nlink = 'x'"])
def test_wrong_toml_is_found(draft, classes, tmp_path, body):
    assert len(list(wrong_toml(draft(f"```toml\n{body}\n```\n"), classes, tmp_path))) == 1


def test_the_readme_leads_to_every_page(repository, manual):
    readme = (repository / "README.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\(docs/([\w-]+\.md)", readme.partition("## Docs")[2])) == manual.keys()


def test_the_sites_navigation_lists_every_page_once(repository, manual):
    navigation = runpy.run_path(str(repository / "docs/conf.py"))["NAVIGATION"]
    listed = [f"{page}.md" for pages in navigation.values() for page in pages if "/" not in page]
    assert sorted(listed) == sorted(manual)


def test_every_picture_is_shown(repository, manual):
    readme = (repository / "README.md").read_text(encoding="utf-8")
    text = readme + "".join(page.text for page in manual.values())
    pictures = {path.name for path in (repository / "docs/images").iterdir()}
    assert pictures == set(re.findall(r"images/([\w.-]+)", text))
