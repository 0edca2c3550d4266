"""How `make site` builds the manual with Sphinx. The pages themselves are plain Markdown."""

import posixpath

NAVIGATION = {
    "Start": ["tutorial", "check", "configuration", "python"],
    "Connect a guard": [
        "your-guardrail",
        "endpoints",
        "models",
        "guards",
        "classifiers",
        "stand-in",
        "masking",
        "baselines",
    ],
    "Bring data": ["seeds", "conversations", "traces", "import"],
    "Attack and judge": ["attackers", "judges", "rules", "agents"],
    "Ask a question": ["experiments", "quality", "statistics"],
    "Improve a guard": ["explain", "tune", "regression-gate"],
    "See the answer": ["results", "reports", "dashboard", "export", "database"],
    "Scale up": ["engine", "clusters", "performance"],
    "Extend it": ["plugins", "writing-experiments", "architecture", "../CONTRIBUTING"],
    "Examples": ["../examples/*/README", "examples/*/README"],
    "Look up": ["cli", "components", "api", "../CHANGELOG"],
}
"""The pages under docs/, by the sidebar's headings. A page that is not listed fails the build."""

project = html_title = "Red Team Arena"
extensions = ["myst_parser"]
html_theme = "furo"

# The sources are read from the repository's root, so that links out of docs/ are checked too.
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/**/*.md", "examples/*/README.md"]
exclude_patterns = [".*", "build", "runs"]

myst_heading_anchors = 6
highlight_language = "text"
smartquotes = False  # It would turn the two hyphens of a flag into a dash.
suppress_warnings = ["misc.highlighting_failure"]  # Examples may hold "..." and placeholders.
html_copy_source = html_show_copyright = html_use_index = False


def add_navigation(app, name, source):
    """Add Sphinx's own syntax to the front page as it is read, so that README.md stays plain."""
    if name == root_doc:
        for heading, pages in NAVIGATION.items():
            entries = "\n".join(posixpath.normpath(f"docs/{page}") for page in pages)
            source[0] += (
                f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {heading}\n\n{entries}\n```\n"
            )


def setup(app):
    app.connect("source-read", add_navigation)
