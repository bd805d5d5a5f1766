import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import arraypca
from arraypca import analyze

MARKUP = '</title><script>document.title="ran"</script><img src=x> & "{{ 7 * 7 }}"'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(source)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def named(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]


def flowers():
    iris = load_iris(as_frame=True)
    return iris.data.assign(species=iris.target_names[iris.target]).rename(index="flower {}".format)


@pytest.fixture(scope="module")
def source():
    table = flowers().rename(index={"flower 15": MARKUP}, columns={"sepal width (cm)": f"a{MARKUP}"})
    table["species"] = table["species"].replace("setosa", "<b>setosa")
    with matplotlib.rc_context({"savefig.bbox": "tight", "savefig.dpi": 30}):
        return analyze(table, 3, supplementary="species").to_html(
            color="species", rotate="varimax", bootstrap=50, labels="all"
        )


def test_the_report_has_the_results(source):
    page = Page(source)
    for expected in [
        "150 of 150 used",
        "PC1 2.918 73.0% 73.0% PC2 0.914 22.9% 95.8%",
        "sepal length (cm) 0.890 0.361 0.276 0.999",
        "sepal length (cm) 150 0 5.843 0.828 4.300 7.900",
        "3. petal length (cm) 0.87 -0.43 1.00",
        "petal length (cm) 33.7% 0.1% 2.0%",
        "petal length (cm) 0.983 0.001 0.003",
        "species 0.935",
        "Parallel analysis 1 Kaiser's rule 1 Cumulative ratio over 80% 2",
        "species: virginica",
        "KMO 0.540",
        "Varimax rotation",
        "Bootstrap intervals",
        "The most unusual rows",
    ]:
        assert expected in page.text
    assert len(page.named("figure")) == 3 + 5 * 3


def test_it_needs_nothing_outside_itself_and_names_stay_text(source):
    page = Page(source)
    addresses = [
        value for _, found in page.tags for key, value in found.items() if key.endswith(("src", "href"))
    ]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert not re.search(r"https?:|url\([^#]|@import", source)
    assert (len(page.named("script")), page.named("b")) == (1, [])
    names = [found["id"] for _, found in page.tags if "id" in found]
    assert len(names) == len(set(names))
    assert html.escape(MARKUP).replace("&quot;", "&#34;") in source


def test_each_name_lies_over_its_point():
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        result = analyze(flowers().iloc[::6, :4].reset_index(drop=True), 2)
        figure = next(part for part in result.to_html().split("<figure") if 'class="spots"' in part)
    spots = re.findall(r'cx="(\d+)" cy="(\d+)" r="8"><title>(\d+)<', figure)
    x, y, rows = np.array(spots, dtype=int).T
    assert sorted(rows) == list(range(25))
    widths = [float(width) for width in re.findall(r'viewBox="0 0 (\S+)', figure)]
    dots = np.array(re.findall(r'<use [^>]*x="(\S+)" y="(\S+)" style="fill: #0072b2', figure), dtype=float)
    np.testing.assert_allclose(np.column_stack([x, y]), dots[rows] * widths[1] / widths[0], atol=0.51)
    assert np.corrcoef(x, result.scores["PC1"][rows])[0, 1] > 0.9999
    assert np.corrcoef(y, result.scores["PC2"][rows])[0, 1] < -0.9999


def test_a_large_table_makes_a_small_page_that_names_its_outlier(rng):
    frame = pd.DataFrame(
        rng.standard_normal((1_000_000, 4)), [f"respondent {row}" for row in range(1_000_000)]
    )
    frame = frame.rename(index={"respondent 777": "far out"})
    frame.loc["far out"] = 9
    page = analyze(frame.assign(group=np.arange(1_000_000) % 7), 3, supplementary="group").to_html(
        color="group", labels="all"
    )
    assert len(page.encode()) < 4_000_000
    assert page.count("<title>far out</title>") == 2 * 3 + 1


@pytest.mark.parametrize(
    ("table", "options", "reasons"),
    [
        (flowers(), {"n_components": 1}, ["plane needs two components", "Rotation needs two"]),
        (flowers().eval("twice = 2 * `petal width (cm)`"), {}, ["is singular", "leave no residual"]),
        (flowers().iloc[[0, 60]], {}, ["at least 3 rows", "too few rows"]),
        (flowers().iloc[:, :1], {}, ["two columns that vary"]),
        (np.ones((20, 3)), {"standardize": False}, ["Every column is constant"]),
        (
            np.random.default_rng(0).random((12, 1100)),
            {"n_components": 2},
            ["beyond 1,000", "first 300 of 1,100"],
        ),
    ],
)
@pytest.mark.usefixtures("one_pair")
def test_what_does_not_apply_says_why_and_the_rest_appears(table, options, reasons):
    page = Page(analyze(table, **options).to_html(rotate="promax", bootstrap=40))
    for expected in [*reasons, "Communality", "Eigenvalue"]:
        assert expected in page.text
    assert not re.search(r"\bnan\b", page.text)


def test_a_loaded_analysis_reports_all_but_its_rows(tmp_path):
    analyze(flowers(), 2).save(tmp_path / "iris.npz")
    page = Page(arraypca.load(tmp_path / "iris.npz").to_html())
    assert "holds no rows" in page.text
    assert len(page.named("figure")) == 3


POINTING = """
<iframe src="report.html" width="1000" height="800"></iframe><iframe src="report.html" width="375"></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document, tip = page.getElementById("tip");
  const circles = [...page.querySelector("svg.spots").children];
  const highest = circles.sort((a, b) => a.cy.baseVal.value - b.cy.baseVal.value);
  const tips = highest.slice(0, 2).map((circle) => {
    circle.scrollIntoView();
    const box = circle.getBoundingClientRect(), clientX = box.x + box.width / 2, clientY = box.y + box.height / 2;
    const move = new PointerEvent("pointermove", {clientX, clientY, bubbles: true});
    page.elementFromPoint(clientX, clientY).dispatchEvent(move);
    return tip.hidden ? null : tip.textContent;
  });
  const fits = [0, 1].map((n) => frames[n].document.documentElement.scrollWidth <= frames[n].innerWidth);
  const axes = () => [...page.querySelectorAll(".pair text")]
    .filter((text) => text.getBoundingClientRect().width && /^[PR]C\\d/.test(text.textContent))
    .map((text) => text.textContent.slice(0, 3)).join("");
  const first = axes(), list = page.querySelector("select");
  list.value = "PC2 × PC3";
  list.dispatchEvent(new Event("change"));
  document.querySelector("pre").textContent = JSON.stringify({tips, fits, shown: [first, axes()], title: page.title});
};
</script>
"""


def test_pointing_and_choosing_in_chromium(source, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    (tmp_path / "report.html").write_text(source, encoding="utf-8")
    (tmp_path / "pointing.html").write_text(POINTING, encoding="utf-8-sig")
    flags = [
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command = [browser, *flags, *offline, "--dump-dom", (tmp_path / "pointing.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    # Rows 15 and 131 of the iris data have the highest PC2.
    assert json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1])) == {
        "tips": [MARKUP, "flower 131"],
        "fits": [True, True],
        "shown": ["PC1PC2" * 3 + "RC1RC2" * 2, "PC2PC3" * 3 + "RC2RC3" * 2],
        "title": "Principal component analysis",
    }


@pytest.mark.usefixtures("one_pair")
def test_the_report_says_when_its_checks_mislead(rng):
    noise = np.linalg.qr(rng.standard_normal((100, 40)))[0]
    assert "No component stands above noise" in Page(analyze(noise, 1).to_html()).text
    noise = rng.standard_normal((100, 40))
    noise[rng.random(noise.shape) < 0.1] = np.nan
    text = Page(analyze(noise, 25, missing="mean").to_html()).text
    assert "so many components" in text
    assert "too tight for complete rows" in text
    text = Page(analyze(noise[:, :8], 2, missing="iterative").to_html(rotate="promax")).text
    assert "The checks go by the observed values alone" in text
    assert "regression weights rather than correlations" in text


@pytest.mark.parametrize(("rows", "reachable"), [(15, False), (60, True)])
@pytest.mark.usefixtures("one_pair")
def test_the_report_says_when_no_row_can_reach_the_t2_limit(rows, reachable, rng):
    data = rng.standard_normal((rows, 4))
    data[0, 0] = 1e6
    text = Page(analyze(data).to_html()).text
    assert ("rows beyond it: 0" not in text) == reachable
    assert ("however extreme" not in text) == reachable


@pytest.mark.usefixtures("one_pair")
@pytest.mark.parametrize("lang", ["en", "ja"])
def test_the_report_has_no_paths_or_hints_and_names_logarithms(tmp_path, lang):
    table = flowers().set_axis([*"abcd", "species"], axis=1).assign(rank=np.arange(150) * 7 % 150)
    table.to_csv(tmp_path / "iris.2031.csv")
    with pytest.warns(UserWarning, match="--label"):
        result = analyze(tmp_path / "iris.2031.csv", log10="c")
    source = result.to_html(rotate="oblimin", lang=lang)
    text = Page(source[source.index("<body>") : source.index("<script>")]).text
    assert "looks like an ID" in text
    assert ": iris.2031</h1>" in source
    assert ">log10(c)</text>" in source
    assert not re.search(r"--\w|-k\b|\w=|(?<![行字])列", text)
    assert tmp_path.name not in source


@pytest.mark.usefixtures("one_pair")
def test_loadings_are_sorted_by_component_and_small_ones_fade(rng):
    factors = rng.normal(size=(400, 2))
    frame = pd.DataFrame(
        factors[:, [1, 0, 1, 0, 0]] + rng.normal(size=(400, 5)) * [0.9, 0.6, 0.3, 0.2, 1.1],
        columns=list("abcde"),
    )
    table = (
        analyze(frame, 2)
        .to_html(rotate="varimax")
        .partition("<h2>Varimax")[2]
        .partition("<caption>Loadings")[2]
    )
    table = table.partition("</table>")[0]
    assert re.findall(r'"row">(\w)<', table) == list("dbeca")
    assert table.count('class="faint"') == 5


def test_a_notebook_shows_tables():
    result = analyze(flowers().rename(columns={"petal width (cm)": MARKUP}), 2)
    for shown, expected in ((result, "PC1 2.9185 0.7296"), (result.rotate("oblimin"), "Structure RC1 RC2")):
        page = Page(shown._repr_html_())
        assert expected in page.text
        assert len(page.named("table")) >= 3
        assert not page.named("script")


def test_pairs_are_offered_only_while_they_fit(monkeypatch):
    monkeypatch.setattr("arraypca._analysis.output.report.figures._PAIRS_BYTES", 1000)
    assert re.findall('data-pair="(.*?)"', analyze(flowers()).to_html(components=(1, 4))) == ["PC1 × PC4"] * 2


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
def test_components_without_variance_are_offered_but_not_rotated():
    pair = load_iris().data[:, :2]
    result = analyze(np.cov(np.column_stack([pair, pair.sum(axis=1)]).T), 3, n_observations=150)
    text = Page(result.to_html(rotate="varimax", components=(1, 3))).text
    assert "PC1 × PC3 PC1 × PC2 PC2 × PC3" in text
    assert "RC2 (" in text
