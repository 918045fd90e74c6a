"""The built site, in a browser: on a desktop and a phone, in light and dark."""

import re
import threading
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from choicebook.publish import chapters, site

pytestmark = pytest.mark.slow
PAGES = re.findall(r"(?:root|file): (\S+)", (chapters.CHECKOUT / "_toc.yml").read_text("utf-8"))
WITH_SLIDERS = ["leakage_audit", "integrated_gradients", "route_choice"]
DESKTOP, PHONE = 1366, 390


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "html"
    pages = {name: chapters.read(chapters.locate(name)) for name in chapters.names()}
    return site.render(pages, folder, None).parent


@pytest.fixture(scope="module")
def address(html):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=html))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()
    server.server_close()


@pytest.fixture(
    params=[(width, scheme) for width in (DESKTOP, PHONE) for scheme in ("light", "dark")],
    ids=lambda view: f"{view[0]}-{view[1]}",
)
def page(request, browser, address):
    """A browser tab. Any error in it, or request that would leave the site, fails the test."""
    width, scheme = request.param
    size, faults = {"width": width, "height": 800}, []
    tab = browser.new_page(base_url=address, viewport=size, color_scheme=scheme)

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    tab.route(re.compile(f"^(?!{re.escape(address)})"), refuse)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield tab
    theme = tab.evaluate("document.documentElement.dataset.theme")
    tab.close()
    assert (faults, theme) == ([], scheme)


def test_every_chapter_is_in_the_contents():
    assert {f"notebooks/{name}" for name in chapters.names()} <= set(PAGES)


def test_no_link_within_the_site_is_dead(html):
    texts = {path.resolve(): path.read_text("utf-8") for path in html.glob("[bn]*/**/*.html")}
    assert len(texts) == len(PAGES)
    for path, text in texts.items():
        for link in set(re.findall(r'<\w[^>]* (?:href|src)="([^"]+)"', text)):
            parts = urlsplit(unescape(link))
            if not parts.scheme:
                target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
                assert target.is_file(), f"{path.name}: {link}"
                assert not parts.fragment or f'id="{parts.fragment}"' in texts[target], link


def test_every_page_renders_its_maths_and_fits_the_screen(page):
    for name in PAGES:
        page.goto(f"{name}.html")
        expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
        expect(page.locator(".movable > img")).to_have_count(0, timeout=30_000)
        assert page.locator("mjx-merror").count() == 0, name
        assert page.locator("table.claims").count() >= name.startswith("notebooks/"), name
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= page.viewport_size["width"], name


def test_the_welcome_page_shows_the_finding(page):
    page.goto("")
    page.wait_for_url("**/welcome.html")
    assert page.locator("article img").first.evaluate("image => image.naturalWidth") > 500


def test_search_finds_a_term(page):
    page.goto("search.html?q=calibrated")
    page.wait_for_selector("#search-results a[href*='study3_london']")
    assert "Study 3" in page.inner_text("#search-results")


def test_the_sidebar_opens_and_leads_to_a_chapter(page):
    page.goto("book/welcome.html")
    link = page.locator(".bd-sidenav a[href$='leakage_audit.html']")
    if page.viewport_size["width"] == PHONE:
        expect(link).not_to_be_in_viewport()
        page.locator("button.primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("The leakage audit")


@pytest.mark.parametrize("name", ["notebooks/logit", "book/checks/foundations"])
def test_an_answer_is_folded_until_asked_for(page, name):
    page.goto(f"{name}.html")
    folded = page.locator("details", has_text=re.compile(r"^\s*(Solution|Answer)")).first
    expect(folded.locator("p").last).to_be_hidden()
    folded.locator("summary").click()
    expect(folded.locator("p").last).to_be_visible()


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_a_slider_moves_its_figure_by_pointer_and_by_key(page, name):
    page.goto(f"notebooks/{name}.html")
    expect(page.locator(".movable > img")).to_have_count(0, timeout=30_000)
    plot = page.locator(".movable .js-plotly-plot")
    drawn = plot.locator(".main-svg").first

    def changes(action):
        before = drawn.evaluate("svg => svg.querySelector('.cartesianlayer').innerHTML")
        action()
        page.wait_for_function(
            "old => document.querySelector('.movable .cartesianlayer').innerHTML != old", arg=before
        )

    changes(lambda: plot.locator(".slider-rail-touch-rect").click(position={"x": 3, "y": 8}))
    assert plot.evaluate("plot => plot.layout.sliders[0].active") == 0
    changes(lambda: plot.press("ArrowRight"))
    page.wait_for_function(
        "document.querySelector('.js-plotly-plot').layout.sliders[0].active == 1"
    )
    assert page.url.endswith(f"{name}.html")
