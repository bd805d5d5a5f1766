import base64
import html
import io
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
from PIL import Image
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
        return analyze(table, 2, supplementary="species").to_html(
            color="species", rotate="varimax", bootstrap=50
        )


def test_the_report_has_the_results(source):
    page = Page(source)
    for expected in [
        "150 of 150 used",
        "PC1 2.918 73.0% 73.0% PC2 0.914 22.9% 95.8%",
        "sepal length (cm) 0.890 0.361 0.923",
        "Parallel analysis 1 Kaiser's rule 1 Cumulative ratio over 80% 2",
        "species: virginica",
        "KMO 0.540",
        "Varimax rotation",
        "Bootstrap intervals",
        "The most unusual rows",
    ]:
        assert expected in page.text
    assert len(page.named("img")) == 6


def test_it_needs_nothing_outside_itself_and_names_stay_text(source):
    page = Page(source)
    addresses = [value for _, found in page.tags for key, value in found.items() if key in ("src", "href")]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert not re.search(r"https?:|url\(|@import", source)
    assert (len(page.named("script")), page.named("b")) == (1, [])
    assert html.escape(MARKUP).replace("&quot;", "&#34;") in source


def test_each_name_lies_over_its_point():
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        result = analyze(flowers().iloc[::6, :4].reset_index(drop=True), 2)
        figure = re.search(
            r'<figure>\s*<img src="data:image/png;base64,([^"]+)"[^>]*>\s*<svg.*?</svg>',
            result.to_html(),
            re.S,
        )
    image = Image.open(io.BytesIO(base64.b64decode(figure[1]))).convert("RGB")
    spots = re.findall(r'cx="(\d+)" cy="(\d+)" r="8"><title>(\d+)<', figure[0])
    x, y, rows = np.array(spots, dtype=int).T
    assert sorted(rows) == list(range(25))
    assert all(
        red < 60 < 150 < blue
        for red, _, blue in map(image.getpixel, zip(x.tolist(), y.tolist(), strict=True))
    )
    assert np.corrcoef(x, result.scores["PC1"][rows])[0, 1] > 0.9999
    assert np.corrcoef(y, result.scores["PC2"][rows])[0, 1] < -0.9999


def test_a_large_table_makes_a_small_page_that_names_its_outlier(rng):
    frame = pd.DataFrame(rng.standard_normal((100_000, 3))).rename(index={777: "far out"})
    frame.loc["far out"] = 9
    page = analyze(frame, 2).to_html()
    assert len(page) < 4_000_000
    assert page.count("<title>far out</title>") == 3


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
def test_what_does_not_apply_says_why_and_the_rest_appears(table, options, reasons):
    page = Page(analyze(table, **options).to_html(rotate="promax", bootstrap=40))
    for expected in [*reasons, "Communality", "Eigenvalue"]:
        assert expected in page.text
    assert not re.search(r"\bnan\b", page.text)


def test_a_loaded_analysis_reports_all_but_its_rows(tmp_path):
    analyze(flowers(), 2).save(tmp_path / "iris.npz")
    page = Page(arraypca.load(tmp_path / "iris.npz").to_html())
    assert "holds no rows" in page.text
    assert len(page.named("img")) == 2


POINTING = """
<iframe src="report.html" width="1000" height="800"></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document, tip = page.getElementById("tip");
  const circles = [...page.querySelector("figure svg").children];
  const highest = circles.sort((a, b) => a.cy.baseVal.value - b.cy.baseVal.value);
  const tips = highest.slice(0, 2).map((circle) => {
    circle.scrollIntoView();
    const box = circle.getBoundingClientRect(), clientX = box.x + box.width / 2, clientY = box.y + box.height / 2;
    const move = new PointerEvent("pointermove", {clientX, clientY, bubbles: true});
    page.elementFromPoint(clientX, clientY).dispatchEvent(move);
    return tip.hidden ? null : tip.textContent;
  });
  const loaded = [...page.images].every((image) => image.naturalWidth === +image.getAttribute("width"));
  const fits = page.documentElement.scrollWidth <= 1000;
  document.querySelector("pre").textContent = JSON.stringify({tips, loaded, fits, title: page.title});
};
</script>
"""


def test_pointing_at_a_row_in_chromium_shows_its_name(source, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    (tmp_path / "report.html").write_text(source, encoding="utf-8")
    (tmp_path / "pointing.html").write_text(POINTING)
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
        "loaded": True,
        "fits": True,
        "title": "Principal component analysis: the table",
    }


def test_the_report_says_when_its_checks_mislead(rng):
    noise = np.linalg.qr(rng.standard_normal((100, 40)))[0]
    assert "No component stands above noise" in Page(analyze(noise, 1).to_html()).text
    noise = rng.standard_normal((100, 40))
    noise[rng.random(noise.shape) < 0.1] = np.nan
    text = Page(analyze(noise, 25, missing="mean").to_html()).text
    assert "so many components" in text
    assert "too tight for complete rows" in text
    assert "too hopeful" not in text
    text = Page(analyze(noise[:, :8], 2, missing="iterative").to_html(rotate="promax")).text
    assert text.count("this check is too hopeful") == 2
    assert "regression weights rather than correlations" in text


@pytest.mark.parametrize(("rows", "reachable"), [(15, False), (60, True)])
def test_the_report_says_when_no_row_can_reach_the_t2_limit(rows, reachable, rng):
    data = rng.standard_normal((rows, 4))
    data[0, 0] = 1e6
    text = Page(analyze(data).to_html()).text
    assert ("rows beyond it: 0" not in text) == reachable
    assert ("however extreme" not in text) == reachable
