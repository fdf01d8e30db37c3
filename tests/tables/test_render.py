import base64
import io
import re
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from scipy.ndimage import binary_dilation
from scipy.stats import norm

import fastmetrics as fm
from fastmetrics._render.html import html_figure, html_matrix, html_note, html_page, html_table
from fastmetrics._render.plots import draw_curve, draw_intervals, draw_matrix
from fastmetrics._render.plots.thinning import thin
from fastmetrics._render.text import (
    display_width,
    format_markdown,
    format_matrix,
    format_number,
    format_table,
    worst_confusions,
)

matplotlib.use("agg")

AWKWARD = ["<b>", "$a^$", "_leading", r"\$5 or $6", '"><script>']
KINDS = ["roc", "precision_recall", "det", "gain", "lift", "calibration"]
DOGS = np.array([[2, 0], [1, 1]])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []


def pixels(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].astype(int)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def large_matrix(size):
    counts = np.diag(np.full(size, 50))
    counts[7, size - 3], counts[size - 1, 2] = 9, 30
    return counts, [f"c{index}" for index in range(size)]


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("бульдог", 7),
        ("猫と犬", 6),
        ("ＡＢ", 4),
        ("e\u0301", 1),
        ("\u1112\u1161\u11ab", 2),
        ("🐶", 2),
        ("👍🏽", 2),
        ("❤\ufe0f", 2),
        ("👨\u200d👩\u200d👧", 2),
        ("🇫🇷", 2),
        ("น้ำ", 2),
    ],
)
def test_columns_align_by_display_width(text, width):
    assert display_width(text) == width
    assert format_table(["12345678", "n"], [[text, "1"]]).endswith(text + " " * (10 - width) + "1")


def test_table_alignment_and_control_characters():
    table = format_table(["a", "b", "c"], [["x\ny", "\x1b[0m", "10"], ["\u202e", "\t", "2"]], 2)
    assert table.split("\n") == [
        "a       b         c",
        r"x\ny    \x1b[0m  10",
        r"\u202e  \t        2",
    ]


def test_right_to_left_names_are_fenced_in():
    assert format_table(["name", "n"], [["שלום", "1"]]) == "name  n\n\u2068שלום\u2069  1"


def test_markdown_cells_stay_text():
    assert format_markdown(["a|b", "n"], [["<b>*", "1"], ["roc_auc", "_2"]]).split("\n") == [
        r"| a\|b    |   n |",
        r"| :------ | --: |",
        r"| \<b\>\* |   1 |",
        r"| roc_auc | \_2 |",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.int64(2**53 + 1), "9007199254740993"),
        (0.75, "0.7500"),
        (np.float32(1), "1.0000"),
        (-0.0, "0.0000"),
        (np.nan, "undefined"),
        (np.inf, "inf"),
        (3e-9, "3.00e-09"),
        (1e300, "1.00e+300"),
    ],
)
def test_format_number(value, text):
    assert format_number(value) == text


def test_matrix_text():
    assert format_matrix(DOGS, ["бульдог", "спаниель"]).split("\n") == [
        "          Predicted",
        "True      бульдог  спаниель  Total",
        "----------------------------------",
        "бульдог         2         0      2",
        "спаниель        1         1      2",
        "----------------------------------",
        "Total           3         1      4",
    ]


@pytest.mark.parametrize(
    ("scale", "row"),
    [
        (1.0, "2 0 2"),
        (0.25, "0.50 0.00 0.50"),
        (1 / 3, "0.6667 0.0000 0.6667"),
        (1e-90, "2.00e-90 0.0000 2.00e-90"),
        (1e307, "2.00e+307 0 2.00e+307"),
    ],
)
def test_weighted_counts_get_the_decimals_they_need(scale, row):
    assert format_matrix(DOGS * scale, ["a", "b"]).split("\n")[3].split()[1:] == row.split()


def test_long_names_do_not_make_lines_wrap():
    text = format_matrix(np.eye(12, dtype=int), [f"a rather long name {i}" for i in range(12)])
    assert max(map(len, text.split("\n"))) <= 120
    assert "#12 a rather long name 11" in text


def test_empty_matrix():
    empty = np.zeros((0, 0), int)
    assert "Empty" in format_matrix(empty, [])
    assert "Empty" in html_matrix(empty, [])
    assert draw_matrix(empty, []).texts is None


def test_large_matrix_shows_the_worst_confusions():
    counts, names = large_matrix(1000)
    caption, _, first, second = format_matrix(counts, names).split("\n")
    assert "1000 classes; 50000 of 50039" in caption
    assert first.split() == ["c999", "c2", "30", "80", "37.5%"]
    assert second.split()[:3] == ["c7", "c997", "9"]
    assert Parsed(html_matrix(counts, names)).texts[6:11] == first.split()
    assert "No class is confused" in format_matrix(counts * 0, names)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float64])
@pytest.mark.parametrize("size", [0, 1, 5, 300])
def test_worst_confusions_match_a_full_sort(size, dtype):
    counts = np.random.default_rng(size).poisson(0.5, (size, size)).astype(dtype).T
    cells = [(r, c) for r, c in np.argwhere(counts).tolist() if r != c]
    cells.sort(key=lambda cell: -float(counts[cell]))
    for n in (0, 1, 40, 10**9):
        assert worst_confusions(counts, n) == cells[:n]


def test_html_matrix_has_axes_totals_and_shading():
    html = html_matrix(DOGS, ["a", "b"])
    assert " ".join(Parsed(html).texts) == "Predicted True a b Total a 2 0 2 b 1 1 2 Total 3 1 4"
    assert html.count("background:rgba") == 3


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text_in_html(name):
    body = html_matrix(DOGS, [name, "x"]) + html_table([name], [[name]]) + html_note(name)
    page = Parsed(html_page(name, [(name, body), ("", html_figure(lambda ax: None, name))]))
    assert not page.tags & {"b", "script"}
    assert page.texts.count(name) == 8


def test_page_is_self_contained_and_leaves_pyplot_alone():
    figure = html_figure(lambda ax: draw_curve("roc", [0, 1], [0, 1], ax=ax), "ROC")
    page = html_page("t", [("a", figure), ("b", figure), ("c", html_note("n")), ("d", figure)])
    assert page.count('<div class="figures">') == 2
    assert not plt.get_fignums()
    assert "http" not in re.sub('base64,[^"]*', "", page)
    assert plt.imread(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', page)[1]))).std() > 0


def test_only_drawing_needs_matplotlib():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from fastmetrics._render import html, plots\n"
        "print(html.html_note('fine')); plots.draw_curve('roc', [0], [0])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "fine" in result.stdout
    assert "ImportError: Plots need matplotlib, which is the 'plot' extra" in result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_curves_share_one_chance_line(kind):
    first = draw_curve(kind, [0.1, 0.9], [0.5, 0.6], label="a", prevalence=0.2, ls=":")
    second = draw_curve(kind, [0, 1], [np.nan, np.nan], label="b", prevalence=0.2, ax=first.ax)
    assert first.chance is second.chance
    assert legend(first.ax) == ["a", "b", first.chance.get_label()]
    assert first.line.get_linestyle() == ":"
    assert pixels(first.ax).std() > 0


def test_each_prevalence_has_its_own_chance_line():
    first = draw_curve("precision_recall", [1, 0], [0.2, 1], prevalence=0.2)
    second = draw_curve("precision_recall", [1, 0], [0.001, 1], prevalence=0.001, ax=first.ax)
    assert list(second.chance.get_ydata()) == [0.001, 0.001]
    assert legend(first.ax) == ["Chance level (AP = 0.20)", "Chance level (AP = 0.0010)"]


@pytest.mark.parametrize("order", [1, -1])
def test_steps_enclose_the_average_precision(order):
    recall, precision = np.array([1, 0.5, 0.5, 0]), np.array([2 / 3, 0.5, 1, 1])
    line = draw_curve("precision_recall", recall[::order], precision[::order]).line
    x, y = line.get_path().vertices.T
    assert abs(np.trapezoid(y, x)) == pytest.approx(5 / 6)


def test_det_axes_are_normal_deviates():
    rates = np.array([0.001, 0.2, 0.9])
    ax, line, _ = draw_curve("det", rates, rates[::-1], point=(0.2, 0.05, "threshold 3"))
    np.testing.assert_allclose(line.get_xdata(), norm.ppf(rates))
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), norm.ppf([[0.2, 0.05]]))
    assert "threshold 3" in legend(ax)


@pytest.mark.parametrize("kind", ["roc", "precision_recall", "det"])
def test_thinning_changes_nothing_visible(kind):
    n = 300_000
    hit = np.random.default_rng(0).random(n) < 0.6 * np.linspace(1, 0, n) ** 3
    recall, fpr = hit.cumsum() / hit.sum(), (~hit).cumsum() / (~hit).sum()
    precision = hit.cumsum() / np.arange(1, n + 1)
    precision[n // 7] = 0.05
    x, y = {
        "roc": (fpr, recall),
        "precision_recall": (recall[::-1], precision[::-1]),
        "det": (fpr[::-1], 1 - recall[::-1]),
    }[kind]
    ax, line, _ = draw_curve(kind, x, y, ax=plt.subplots()[1])
    assert len(line.get_xdata()) < n / 10
    thinned = pixels(ax)
    line.set_data(norm.ppf(np.clip([x, y], 1e-15, 1 - 1e-15)) if kind == "det" else (x, y))
    whole = pixels(ax)
    # Overlapping segments darken a line's soft edge, so ink is matched to within a pixel.
    ink = [picture[..., 2] - picture[..., 0] > 70 for picture in (thinned, whole)]
    assert ink[0].sum() > 500
    for one, other in (ink, ink[::-1]):
        assert not np.any(one & ~binary_dilation(other, np.ones((3, 3))))
    assert np.mean(np.abs(whole - thinned) > 32) < 1e-3


def test_thinning_keeps_ends_and_spikes():
    x, y = np.linspace(0, 1, 100_000, dtype=np.float32), np.zeros(100_000)
    y[[12_345, 12_346]] = 1, -1
    thin_x, thin_y = thin(x, y)
    assert (thin_x[0], thin_x[-1], thin_y.min(), thin_y.max()) == (0, 1, -1, 1)
    assert len(thin(y, x)[0]) == len(x)


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text_in_plots(name):
    figure, (left, middle, right) = plt.subplots(1, 3)
    draw_curve("roc", [0, 1], [0, 1], label=name, point=(0, 0, name), chance=False, ax=left)
    draw_matrix(DOGS, [name, "x"], ax=middle)
    draw_intervals([name], [0.5], [0.4], [0.6], xlabel=name, ax=right)

    def times_written():
        with plt.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg := io.StringIO(), format="svg")
        return [text.lstrip("\u200b") for text in Parsed(svg.getvalue()).texts].count(name)

    assert times_written() == 6
    left.legend()
    assert times_written() == 6


def test_wide_names_use_a_font_that_has_them():
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    # A missing glyph would warn.
    assert pixels(draw_matrix(DOGS, ["猫", "개"]).ax).std() > 0
    assert pixels(draw_curve("roc", [0, 1], [0, 1], label="模型").ax).std() > 0


def test_matrix_plot_puts_truth_down_the_side():
    ax, image, texts = draw_matrix(DOGS + 5, ["a", "two\nlines"])
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("True label", "Predicted label")
    assert [text.get_text() for text in texts.ravel()] == ["7", "5", "6", "6"]
    assert texts[0, 1].get_position() == (1, 0)
    assert image.get_clim() == (0, 7)
    assert ax.get_yticklabels()[1].get_text() == "two\nlines"


def test_large_matrix_plot_marks_the_worst_confusions():
    ax, _, texts = draw_matrix(*large_matrix(1000))
    assert texts is None
    assert len(ax.get_xticks()) == 10
    assert legend(ax) == ["c999 as c2: 30", "c7 as c997: 9"]
    assert ax.lines[0].get_xydata().tolist() == [[2, 999]]


def test_intervals_run_from_the_top_down():
    ax = draw_intervals(["a", "b"], [0.9, np.nan], [0.8, np.nan], [0.95, np.nan], xlabel="AUC")
    assert ax.yaxis_inverted()
    assert ax.collections[0].get_segments()[0].tolist() == [[0.8, 0], [0.95, 0]]
    assert [text.get_text() for text in ax.texts] == ["0.9000", "undefined"]


@pytest.mark.parametrize("name", ["", "long name " * 12])
def test_names_of_any_length_leave_room_for_the_plot(name):
    for ax in (
        draw_matrix(DOGS, [name, name]).ax,
        draw_intervals([name], [0.5], [0.4], [0.6], xlabel="AUC"),
    ):
        ax.figure.canvas.draw()
        assert ax.get_position().width > 0.3
        assert ax.get_yticklabels()[0].get_window_extent().x0 >= 0


def test_a_class_too_small_for_a_band_is_drawn_without_one():
    assert "ROC curve" in fm.Report([0, 1, 0, 0], y_score=[0.1, 0.2, 0.3, 0.4]).to_html(level=0.95)
    report = fm.Report([0, 1] * 10 + [2], y_score=np.random.default_rng(0).dirichlet([1] * 3, 21))
    assert len(report.plot("roc", level=0.95, ax=Figure().add_subplot()).collections) == 2


def test_the_calibration_plot_treats_both_ends_alike():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(0.2, 0.2, 4000)
    y = rng.random(4000) < probabilities
    points, mirrored = (
        fm.Report(truth, y_score=scores).plot("calibration").lines[0].get_xydata()
        for truth, scores in [(y, probabilities), (~y, 1 - probabilities)]
    )
    assert np.count_nonzero(points[:, 0] < 0.5) in (7, 8)
    np.testing.assert_allclose(points, 1 - mirrored[::-1], atol=1e-9)


def test_a_group_without_an_interval_is_marked():
    y, scores = [0, 1] * 21, np.arange(42) % 5
    keys = ["large"] * 40 + ["tiny"] * 2
    groups = fm.by_group(y, y_score=scores, groups=keys, metrics="roc_auc", level=0.95)
    assert "interval, unless it has too few rows" in str(groups)
    marks = [text for text in groups.plot().texts if text.get_text() == "no interval"]
    assert [round(mark.get_position()[1]) for mark in marks] == [1]
