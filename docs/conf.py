"""How `make site` builds the manual with Sphinx. The pages themselves are plain Markdown."""

import posixpath

NAVIGATION = {
    "Start": ["terms"],
    "A filter": ["tutorial", "check", "explain", "tune", "regression-gate"],
    "A masker": ["masking", "sensitive-values", "maskers-compared"],
    "An agent": ["agents", "frameworks", "rules", "planted", "positions", "../examples/*/README"],
    "A gateway": ["gateway", "stand-in"],
    "A log with no labels": ["no-labels", "labelling"],
    "A research question": ["research", "experiments", "quality", "attackers", "judges"],
    "A plugin to write": [
        "plugins",
        "writing-experiments",
        "plugin-reference",
        "api",
        "examples/*/README",
    ],
    "Connect a guard": [
        "your-guardrail",
        "endpoints",
        "models",
        "guards",
        "classifiers",
        "pipeline",
        "baselines",
    ],
    "Bring data": ["seeds", "conversations", "traces", "import"],
    "Set up a run": ["configuration", "python", "engine", "clusters"],
    "Read the answer": ["scorecard", "reports", "dashboard", "results", "export", "database"],
    "Methods": [
        "statistics",
        "simulations",
        "check-method",
        "labelling-method",
        "planted-method",
        "performance",
    ],
    "Look up a name": ["cli", "components", "../CHANGELOG"],
    "Work on the arena": ["architecture", "../CONTRIBUTING"],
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
