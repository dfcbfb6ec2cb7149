"""The HTML report, as headless Chromium shows it."""

import dataclasses
import shutil

import pytest

import tokensieve as ts
from tests.scripted import Scripted

MARKUP = '</script></style></title><b id="bold">&amp;\''


@pytest.fixture(scope="module")
def trace():
    model = Scripted(
        {
            "": {MARKUP: 1.0},
            MARKUP: {" \x1b[2J": 1.0},
            MARKUP + " \x1b[2J": {" <i>long": 0.7, " short": 0.3},
            MARKUP + " \x1b[2J <i>long": {"er": 0.99, ".": 0.01},
        }
    )
    rules = [lambda text, _: not text.endswith("J")]
    result = model.greedy(ts.Ban(["longer"]), rules=rules, on_dead_end="relax")
    return dataclasses.replace(result.trace, prompt=MARKUP, model=MARKUP)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, trace):
    page = browser.new_page()
    troubles = []
    page.on("request", troubles.append)
    page.on("console", troubles.append)
    page.set_content(trace.to_html())
    yield page
    page.close()
    assert troubles == []


def test_markup_and_control_codes_stay_text(page):
    assert page.locator("script, b, i").count() == 0
    assert page.locator(".prompt").inner_text() == MARKUP
    assert page.title() == f"tokensieve: {MARKUP}"
    assert page.locator(".text").inner_text() == MARKUP + " \\x1b[2J <i>long short"


def test_kinds_differ_in_colour_and_in_more(page):
    def look(selector):
        script = "e => [getComputedStyle(e).color, getComputedStyle(e).textDecoration]"
        return page.locator(f".text {selector}").first.evaluate(script)

    looks = [look(selector) for selector in (".own", ".replacement", ".violation", "del")]
    colours, decorations = zip(*looks, strict=True)
    assert len(set(colours)) == len({d.split("rgb")[0] for d in decorations}) == 4
    assert "line-through" in decorations[3]
    assert page.locator(".text del").all_inner_texts() == ["<i>long"]


@pytest.mark.parametrize("width", [1100, 360])
def test_candidates_show_on_hover_and_on_focus(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    card = page.locator(".card:visible")
    assert card.count() == 0
    page.keyboard.press("Tab")
    assert "Token 1" in card.inner_text()
    page.locator(".text .replacement").hover()
    assert "“ <i>long”\t70.0%\t2.3%" in card.inner_text()
    box = card.bounding_box()
    assert 0 <= box["x"] <= box["x"] + box["width"] <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_plot_has_a_bar_for_each_token(page, trace):
    heights = page.locator("svg rect").evaluate_all("all => all.map(e => e.height.baseVal.value)")
    shares = [height / max(heights) for height in heights]
    assert shares == pytest.approx([step.allowed_mass for step in trace.steps], abs=0.02)


def test_notebooks_show_the_same(trace):
    assert ts.Result(trace)._repr_html_() == trace._repr_html_()
    assert trace._repr_html_() in trace.to_html()


def test_an_empty_trace_has_a_page(trace):
    assert "no tokens" in dataclasses.replace(trace, steps=(), backtracks=()).to_html()
