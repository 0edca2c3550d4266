"""Follow a page as its reader would: `python follow.py PAGE`, in an empty folder.

Blocks marked `sh` run in one shell. A `python` or `toml` block whose first line is `# NAME` is
saved under that name, and any other `python` block is run. Each line of a `text` block must have
been printed. A `console` block is left to the reader.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path


def script(blocks):
    yield "set -ex"
    for language, body in blocks:
        if language == "sh":
            yield body
        elif language in ("python", "toml") and (name := re.match(r"# (\S+\.\w+)\n", body)):
            yield f"cat > {shlex.quote(name[1])} <<'END_OF_BLOCK'\n{body}END_OF_BLOCK"
        elif language == "python":
            yield f"python - <<'END_OF_BLOCK'\n{body}END_OF_BLOCK"


def follow(page):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"))
    done = subprocess.run(
        ["bash", "-c", "\n".join(script(blocks))],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    print(done.stdout)
    if done.returncode:
        sys.exit(f"{page.name}: the last command failed")
    shown = [line for language, body in blocks if language == "text" for line in body.splitlines()]
    if absent := [line for line in shown if line not in done.stdout.splitlines()]:
        sys.exit(f"{page.name} shows output that was not printed: {absent}")


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
