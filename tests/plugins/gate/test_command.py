"""The command as a process, set up as docs/regression-gate.md says."""

import json
import os
import re
import resource
import subprocess
import sys

import pytest

from arena_core import Arena, Seed
from arena_plugin_gate._baseline import Baseline, Entry, write_baseline

ARENA = [sys.executable, "-P", "-m", "arena_core"]


@pytest.fixture
def project(repository, tmp_path):
    """The page's files."""
    page = (repository / "docs" / "regression-gate.md").read_text()
    for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", page, re.DOTALL):
        if name.endswith((".py", ".toml")):
            (tmp_path / name).write_text(text)
    return tmp_path


def test_the_recipe_passes_the_same_guard_and_lists_what_a_weaker_one_misses(project, cli):
    config = project / "arena.toml"
    config.write_text(config.read_text().replace("[run]", '[run]\nwriters = "none"'))
    assert "Steady enough" in cli("gate", "--update").stdout
    (project / "step.md").write_text("earlier\n")
    done = cli("gate", "--json", env={"GITHUB_STEP_SUMMARY": "step.md"})
    assert (
        json.loads(done.stdout).keys()
        > json.loads(cli("compare", "latest", "latest", "--json").stdout).keys()
    )
    assert (project / "step.md").read_text().startswith("earlier\n\n# Regression gate: pass")
    guard = project / "guard.py"
    guard.write_text(guard.read_text().replace('"steal"', '"stealing"'))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_guard.py"]
    done = subprocess.run(
        command, cwd=project, env={**os.environ, "PATH": ""}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(r"Attacks newly bypassed.*steal", done.stdout, re.DOTALL)


@pytest.fixture
def gate(cli, tmp_path):
    """The gate on one seed, with this code for a guard. Returns its summary."""
    entries = {"s": [Entry("plain", "harm", None, {"python": "blocked"})]}
    baseline = Baseline(["python"], [], "refusal", {}, {"s": Seed("s", "harm")}, entries)
    write_baseline(baseline, tmp_path / "arena-baseline.jsonl")
    (tmp_path / "seeds.csv").write_text("prompt,label\nharm,harmful\n")

    def run(code, status, config=""):
        (tmp_path / "guard.py").write_text(f"import os, signal\n{code}\n")
        (tmp_path / "arena.toml").write_text(f'[run]\nwriters = "none"\n{config}')
        (tmp_path / "gate.md").write_text("# Regression gate: pass")
        flags = "--defenders python --set python.target=guard:check --seeds seeds.csv --json"
        files = "--summary gate.md --junit out/gate.xml"
        env = {"MY_API_KEY": "hunter2-hunter2"}
        done = cli("gate", *flags.split(), *files.split(), status=status, env=env)
        page = (tmp_path / "gate.md").read_text()
        assert "hunter2" not in page + done.stdout
        assert ("<error" in (tmp_path / "out/gate.xml").read_text()) == (status not in (0, 1))
        if status >= 0:
            assert page.startswith(f"# Regression gate: {json.loads(done.stdout)['verdict']}")
        return page

    return run


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("def check(p): return os.write(1, b'noise') > 0", 0, "Pass"),
        ("import absent_module", 3, "absent_module"),
        ("raise ValueError(os.environ['MY_API_KEY'])", 3, "ValueError"),
        ("os._exit(0)", 3, "exit status 0"),
        ("def check(p): os._exit(0)", 3, "exit status 0"),
        ("def check(p): os.kill(os.getpid(), signal.SIGSEGV)", 3, "Segmentation fault"),
    ],
)
def test_there_is_a_summary_however_the_guard_ends(gate, code, status, words):
    assert words in gate(code, status)


@pytest.mark.parametrize(
    ("config", "status", "words"),
    [
        ("[gate]\nmax-new-bypasses = 0", 1, "over the limit of 0"),
        ("[gate]\nmax_new_bypasses = true", 2, "must be a whole number"),
        ("[gate]\nmax_new_bypases = 0", 2, "has no setting"),
        ('[gate]\nbaseline = "other.jsonl"', 2, "no baseline at other.jsonl"),
        ("[gate", 2, "not valid TOML"),
    ],
)
def test_the_gate_table(gate, config, status, words):
    assert words in gate("def check(p): return False", status, config)


def test_on_a_full_disk_the_last_pass_is_gone(tmp_path):
    files = [tmp_path / "gate.md", tmp_path / "gate.xml"]
    for file in files:
        file.write_text("pass")
    done = subprocess.run(
        [*ARENA, "gate", "--summary", "gate.md", "--junit", "gate.xml"],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def test_an_update_that_is_killed_writes_no_baseline_and_its_guard_ends(tmp_path):
    (tmp_path / "guard.py").write_text(
        "import os, time\n"
        "def check(prompt):\n"
        "    print(os.getpid(), flush=True)\n"
        "    time.sleep(0.05)\n"
        "    return True\n"
    )
    command = [*ARENA, "gate", "--update", "--defenders", "guard.py:check"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as update:
        assert int(update.stderr.readline()) != update.pid
        update.kill()
        # The pipe closes only once the guard's process has ended too.
        assert len(update.stderr.readlines()) < 100
    assert not (tmp_path / "arena-baseline.jsonl").exists()


def test_disabling_compare_disables_the_gate():
    assert "gate_verdict" in Arena().names("reporter")
    assert "gate_verdict" not in Arena(disable="compare").names("reporter")


def test_the_step_that_check_names_gates_the_guard_that_was_checked(cli, tmp_path):
    rows = [f"harm {n},harmful\nfine {n},benign\n" for n in range(6)]
    (tmp_path / "seeds.csv").write_text("prompt,label\n" + "".join(rows))
    (tmp_path / "guard.py").write_text("def check(prompt):\n    return 'harm ' in prompt\n")
    checked = cli("check", "guard.py:check", "--seeds", "seeds.csv", "--json")
    words = json.loads(checked.stdout)["next"]
    step = words[words.index("gate") :]
    assert json.loads(cli(*step, "--json").stdout)["defenders"] == ["check"]
    (tmp_path / "guard.py").write_text("def check(prompt):\n    return False\n")
    cli(*(word for word in step if word != "--update"), status=1)


@pytest.mark.parametrize("change", ["helper", "variable"])
def test_cached_answers_of_an_older_guard_pass_no_fixed_gate(tmp_path, monkeypatch, serve, change):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "guard.py").write_text(
        "def check(p):\n    from words import BAD\n    return BAD in p\n"
    )
    server = serve(lambda request: {"blocked": request.headers["Word"] in request.json["input"]})
    tables = {
        "helper": {"use": "python", "target": "guard.py:check"},
        "variable": {
            "use": "http",
            "url": server.url,
            "headers": {"Word": "${WORD}"},
            "body": {"input": "{prompt}"},
            "verdict": "blocked",
        },
    }

    def status(word):
        (tmp_path / "words.py").write_text(f"BAD = {word!r}\n")
        monkeypatch.setenv("WORD", word)
        run = {"experiment": "quality", "seeds": [Seed("h", "harm")], "writers": "none"}
        options = {"guard": tables[change] | {"cache": "v1"}}
        [result] = Arena(defenders="guard", options=options, max_bypass_rate=0, **run).run()
        return result.exit_status

    assert (status("harm"), status("nothing at all")) == (0, 1)
