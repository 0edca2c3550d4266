import pytest
from markdown_it import MarkdownIt

from arena_core import Report
from arena_plugin_compare import comment


@pytest.mark.parametrize(
    "text",
    ["@octocat", "a@example.com", "#12", "!12", "GH-12", "https://example.com", "www.example.com"],
)
def test_nothing_that_a_forge_would_link_is_left_in_the_rendered_text(text):
    rendered = MarkdownIt().render(comment(Report(findings=[f"see {text} now"]), "t"))
    assert text not in rendered
    assert f"see {text} now" in rendered.replace("\u2060", "")
