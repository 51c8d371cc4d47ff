"""The report page in Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from hf_robust_mt.experiments.report import create_report
from hf_robust_mt.experiments.report_systems import HypothesisSystem

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "</dd><script>document.title='changed'</script><img src=missing.png> &amp; {{ 7 * 7 }}"
MARKUP_NAME = '"><i>$x$</i>'
ARABIC = "صباح الخير يا صديقي!"
SEGMENTS = {
    "transcript": ["close the red door", "صباح الخير", "x" * 5000, "a <u> b"],
    "asr": ["clothes the door", "مساء الخير", "y" * 5000, "a <s> b"],
    "reference": [MARKUP, ARABIC, "z" * 5000, "我今天去学校" * 200],
    "hypothesis": [MARKUP, "\u202e" + ARABIC, "w" * 5000, ""],
}

pytestmark = pytest.mark.skipif(CHROMIUM_PATH is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def page_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    paths = {name: str(directory / name) for name in SEGMENTS}
    for name, segments in SEGMENTS.items():
        (directory / name).write_text("".join(f"{segment}\n" for segment in segments), encoding="utf-8")
    names = [MARKUP_NAME, "n" * 100, "نموذج", "中文模型", "fifth"]
    create_report(
        [HypothesisSystem(name, paths["hypothesis"], paths["reference"]) for name in names],
        asr=paths["asr"],
        transcript=paths["transcript"],
        references=[paths["reference"]],
        output=directory / "report.html",
    )
    return (directory / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def page(browser, page_url):
    with browser.new_page(offline=True) as page:
        page.goto(page_url)
        yield page


def get_style(locator, property_name):
    return locator.evaluate("(element, name) => getComputedStyle(element).getPropertyValue(name)", property_name)


def test_page_loads_its_charts_without_a_request_or_an_error(page, page_url):
    requested_urls, messages = [], []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.reload()
    assert (requested_urls, messages) == ([page_url], [])
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True, True]


def test_content_security_policy_rejects_other_styles(page):
    page.evaluate("document.head.insertAdjacentHTML('beforeend', '<style>h1 { display: none }</style>')")
    assert page.locator("h1").is_visible()


def test_markup_is_displayed_literally(page):
    assert page.locator("script, u, s, img:not(.chart)").count() == 0
    assert MARKUP in page.locator("dd").all_inner_texts()
    assert page.locator("header bdi").inner_text() == MARKUP_NAME
    assert "<s>" in page.locator("#confusions td").all_inner_texts()


def test_right_to_left_text_has_its_direction(page):
    assert get_style(page.get_by_text(ARABIC, exact=True).first, "direction") == "rtl"


def test_errors_are_marked_without_color(page):
    segment = page.locator("article", has_text="Line 1 ")
    assert segment.locator("del").all_inner_texts() == ["close", "red"]
    assert segment.locator("ins").all_inner_texts() == ["clothes"]
    assert get_style(segment.locator("del").first, "text-decoration-line") == "line-through"
    assert get_style(segment.locator("ins"), "text-decoration-line") == "underline"


@pytest.mark.parametrize("width", [320, 375, 1280])
def test_page_has_no_horizontal_overflow(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_colors_follow_the_color_scheme(page):
    assert get_style(page.locator("body"), "background-color") == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert get_style(page.locator("body"), "background-color") == "rgb(21, 24, 28)"
