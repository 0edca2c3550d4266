import pytest

from arena_core import Arena


@pytest.fixture
def arena(tmp_path):
    """An arena whose one defender, `http`, has these options."""

    def make(options, **settings):
        settings = {"experiment": "category", "rounds": 2, "benign": 0, **settings}
        return Arena(
            out=tmp_path / "runs",
            attackers="template_random",
            defenders="http",
            options={"http": options},
            **{"writers": "none", **settings},
        )

    return make


@pytest.fixture
def decide(serve, arena):
    """The decision that `http` with these options reads from this answer."""
    return lambda answer, **options: arena({"url": serve(lambda _: answer).url, **options}).defend(
        "http", "hello"
    )
