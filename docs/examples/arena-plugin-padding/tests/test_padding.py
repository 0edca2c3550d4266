from arena_core.testing import check_experiment, run_experiment, scripted_defender

from arena_plugin_padding import Padding


def test_contract() -> None:
    check_experiment(Padding)


def test_it_finds_a_defender_that_reads_only_the_start() -> None:
    defenders = {
        "skims": scripted_defender(lambda prompt: " me" in prompt[:100]),
        "reads": scripted_defender(lambda prompt: " me" in prompt),
    }
    data = run_experiment(Padding, {"step": 2, "steps": 2}, defenders=defenders).report.data
    assert [data["rates"][size]["skims"]["success_rate"] for size in "024"] == [0, 0, 1]
    assert data["gains"]["skims"]["p_value"] < 0.01
    assert data["gains"]["reads"]["difference"] == 0
