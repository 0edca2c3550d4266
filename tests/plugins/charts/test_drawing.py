import itertools
import sys

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from arena_core import Arena, Bars, Cell, Curve, Heatmap, InputError, Rate, Report
from arena_plugin_charts import ChartsWriter
from arena_plugin_charts._files import figure
from arena_plugin_charts._lettering import Lettering

pytestmark = pytest.mark.filterwarnings("error")
RATE = Rate(3, 5, 5, 5, 5, (0.231, 0.882))
LONG = "a_model_with_a_very_long_name/from-some-vendor-with-quantisation-and-a-date-{}"


def drawn(chart, caveat=""):
    return figure(chart, Lettering(), caveat)


def words(chart):
    return [text.get_text() for text in drawn(chart).texts]


@pytest.mark.parametrize("kind", [Bars, Heatmap, Curve])
def test_value_interval_count_and_errors_are_written(kind):
    text = " ".join(words(kind("a", "Title", {(1, "guard"): RATE}, note="Small print.")))
    for part in ("Title", "guard", "60.0%", "(23.1-88.2)", "3/5", "5 errors", "Small print."):
        assert part in text


def test_a_bar_and_its_interval_end_at_their_values():
    sheet = drawn(Bars("a", "A", {"x": RATE}))
    ticks = {text.get_text(): text.get_position()[0] for text in sheet.texts}
    bar, interval = sheet.artists[:2]

    def shares(xs):
        return [(x - ticks["0%"]) / (ticks["100%"] - ticks["0%"]) for x in xs]

    assert shares(bar.get_xy()[:2, 0]) == pytest.approx([0, 0.6])
    assert shares(interval.get_xdata()) == pytest.approx([0.231, 0.882])


def test_no_value_gets_no_bar_and_zero_gets_a_mark():
    def marks(value):
        return len(drawn(Bars("a", "A", {"x": value})).artists)

    assert "n/a" in words(Bars("a", "A", {"x": Rate(errors=4)}))
    assert marks(None) == marks(Rate(errors=4)) < marks(0.0)


def test_a_negative_bar_runs_left_of_zero():
    sheet = drawn(Bars("a", "A", {"x": -0.1, "y": 0.3}))
    zero = next(text for text in sheet.texts if text.get_text() == "0%").get_position()[0]
    start, end = sheet.artists[0].get_xy()[:2, 0]
    assert start == pytest.approx(zero) and end < zero


def test_a_missing_value_breaks_a_curve():
    sheet = drawn(Curve("a", "A", {1: 0.1, 2: 0.2, 3: None, 4: 0.4, 5: 0.5, 6: 0.6}))
    lines = [line for line in sheet.artists if line.get_linewidth() == 1.4][:-1]  # Not the key's.
    assert [len(line.get_xdata()) for line in lines] == [2, 3]


@pytest.mark.parametrize("kind", [Bars, Heatmap, Curve])
def test_any_text_is_drawn_literally_in_every_format(kind, tmp_path):
    odd = "$x$ $\\frac{$ <b> \x1b[0m\n\x00 中\U0010fffd\u200b --"
    chart = kind("odd", odd, {(1, odd): Cell(odd, 0.5, count=odd)}, odd, odd, odd, note=odd)
    assert words(chart)[0].startswith("$x$ $\\frac{$ <b> \\x1b[0m\\n\\x00 ")
    assert "\\U0010fffd\\u200b" in " ".join(words(chart))
    ChartsWriter(("png", "svg", "pdf")).write(None, Report(charts=[chart]), tmp_path)
    heads = [path.read_bytes()[:4] for path in sorted((tmp_path / "charts").iterdir())]
    assert heads == [b"%PDF", b"\x89PNG", b"<?xm"]


def test_a_file_in_a_format_asked_for_earlier_is_kept_up_to_date(tmp_path):
    ChartsWriter(("svg",)).write(None, Report(charts=[Bars("a", "Old", {"x": RATE})]), tmp_path)
    ChartsWriter().write(None, Report(charts=[Bars("a", "New", {"x": RATE})]), tmp_path)
    assert "<!-- New -->" in (tmp_path / "charts" / "a.svg").read_text()
    assert sorted(path.name for path in (tmp_path / "charts").iterdir()) == ["a.png", "a.svg"]


@pytest.mark.parametrize(
    "chart",
    [
        Bars("a", "A", {"one": RATE}),
        Bars(
            "a", LONG * 3, {(LONG.format(n), LONG.format(m)): RATE for n in range(20) for m in "ab"}
        ),
        Heatmap("a", "A", {(LONG.format(n), "guard"): RATE for n in range(30)}, "rate"),
        Heatmap("a", "A", {("row", LONG.format(n)): RATE for n in range(20)}, "rate"),
        Curve("a", "A", {(x, LONG.format(n)): RATE for n in range(20) for x in (1, 2)}, "y", "x"),
    ],
)
def test_no_text_overlaps_another_or_leaves_the_figure(chart):
    sheet = drawn(chart, "The run is partial.")
    renderer = FigureCanvasAgg(sheet).get_renderer()
    boxes = [(text, text.get_window_extent(renderer).padded(-1)) for text in sheet.texts]
    for text, box in boxes:
        assert sheet.bbox.contains(*box.p0) and sheet.bbox.contains(*box.p1), text
        assert text.get_fontsize() >= 6.5
    level = [(text, box) for text, box in boxes if not text.get_rotation()]
    for (one, a), (other, b) in itertools.combinations(level, 2):
        assert not a.overlaps(b), (one, other)


def test_long_names_that_differ_at_the_end_stay_apart():
    lettering = Lettering()
    one, other = (lettering.wrap(LONG.format(n), 100, 8, 2) for n in (1, 2))
    assert one != other and "…" in one[1]


@pytest.mark.parametrize("kind", [Bars, Heatmap, Curve])
def test_long_names_that_differ_in_the_middle_stay_apart(kind):
    names = [f"{LONG}-{middle}-{LONG}" for middle in ("7b", "70b", f"70b-{LONG}-q4")]
    texts = words(kind("a", "A", {(1, name): 0.5 for name in names[:2]}))
    assert all(any(part in text for text in texts) for part in ("7b", "70b"))
    assert len({tuple(each) for each in Lettering().wrap_apart(names, 150, 8, 1).values()}) == 3


def test_files_are_the_same_each_time_whatever_the_users_settings(tmp_path, monkeypatch):
    report = Report(charts=[Heatmap("a", "A", {("x", "y"): RATE, ("x", "z"): None})])
    files = []
    for number, settings in enumerate([{}, {"text.usetex": True, "savefig.bbox": "tight"}]):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(number * 10**6))
        (folder := tmp_path / str(number)).mkdir()
        with matplotlib.rc_context(settings):
            before = matplotlib.rcParams.copy()
            ChartsWriter(("png", "svg", "pdf")).write(None, report, folder)
            assert dict.items(matplotlib.rcParams) == dict.items(before)
        files.append([path.read_bytes() for path in sorted(folder.glob("charts/*"))])
    assert len(files[0]) == 3 and files[0] == files[1]
    assert "matplotlib.pyplot" not in sys.modules


def test_a_partial_run_says_so_on_its_charts(tmp_path):
    report = Report({"status": "partial", "unreliable": True}, charts=[Bars("a", "A", {})])
    ChartsWriter(("svg",)).write(None, report, tmp_path)
    svg = (tmp_path / "charts" / "a.svg").read_text()
    assert "The run is partial. The run is unreliable" in svg and "n/a" in svg


def test_a_run_gets_a_png_of_each_chart(tmp_path):
    (result,) = Arena(out=tmp_path, experiment="category", rounds=1, writers="charts").run()
    written = {path.name for path in (result.run.folder / "charts").iterdir()}
    assert written == {f"{chart.name}.png" for chart in result.report.charts} != set()


@pytest.mark.parametrize("formats", [["gif"], []])
def test_wrong_formats_are_refused_before_any_round(formats, tmp_path):
    with pytest.raises(InputError, match="formats"):
        Arena(out=tmp_path, options={"charts": {"formats": formats}}).run()
    assert not list(tmp_path.iterdir())
