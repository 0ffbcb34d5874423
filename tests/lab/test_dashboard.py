"""The dashboard in headless Chromium. Any error in the console, such as a CSP's, fails a test."""

from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from rig.cloud import Cloud, Handler
from rig.controller import loop_until_suppressed, reconcile
from rig.noopgate import Noopgate, Server
from rig.programs import eventually, free_port
from rig.trouble import HELD_URL, TROUBLE, cause_hold, start_cluster

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(chromium: Path) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def server(noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]) -> Server:
    links = "notify: { trace_url: 'https://traces.example/t/{trace_id}' }"
    no_collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    return noopgate.serve(start_cluster(start_cloud), TROUBLE + links, env=no_collector)


@pytest.fixture
def page(browser: Browser, server: Server) -> Iterator[Page]:
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=server.admin_url, permissions=permissions) as context:
        page, complaints = context.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        yield page
    assert [text for text in complaints if "Failed to load resource" not in text] == []


def test_an_empty_page_fills_by_itself_and_leads_to_the_field_by_keyboard(
    server: Server, page: Page
) -> None:
    fetched: list[str] = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/")
    expect(page.get_by_role("heading", name="No calls yet")).to_be_visible()

    client = server.session("provider-gcp")
    client.headers["user-agent"] = "crossplane-provider-gcp/v2"
    loop_until_suppressed(client)
    expect(page.get_by_role("heading", name="1 open incident")).to_be_visible()
    expect(page.locator("rect.suppressed")).to_have_count(1)
    link = page.locator("#open").get_by_role("link", name="web")
    for _ in range(10):
        if link.evaluate("link => link === document.activeElement"):
            break
        page.keyboard.press("Tab")
    assert reconcile(client) == "suppressed"
    expect(page.locator("#open td.number").first).to_contain_text("2")
    page.keyboard.press("Enter")

    cause = page.locator(".suspect", has_text="Likely cause")
    expect(cause).to_contain_text("config.imageType")
    expect(cause.locator("mark")).to_contain_text(["cos_containerd", "COS_CONTAINERD"])
    expect(page.locator("a[href^='https://traces.example/t/']")).to_be_visible()
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    snippet = page.locator(".snippet code").first.text_content()
    assert page.evaluate("navigator.clipboard.readText()") == snippet
    assert all(url.startswith(server.admin_url) for url in fetched)


def test_a_hold_is_approved_after_signing_in(server: Server, page: Page) -> None:
    client = server.session()
    page.goto(f"/incidents/{cause_hold(client)}")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.locator("#actions").get_by_role("link", name="Sign in").click()
    for token in ["a guess", server.token]:
        page.get_by_label("Admin token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    page.get_by_label("Reason to approve").fill("drained by hand")
    assert client.delete(HELD_URL).headers["x-noopgate"] == "held"
    expect(page.locator("#facts")).to_contain_text("2 held")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#timeline")).to_contain_text("Approved by admin: drained by hand")
    assert client.delete(HELD_URL).ok


def test_a_link_signs_in_without_showing_its_token_and_a_silence_is_set_and_lifted(
    server: Server, page: Page
) -> None:
    fetched: list[str] = []
    page.on("request", lambda request: fetched.append(request.url.partition("#")[0]))
    cause_hold(server.session())
    page.goto(f"/login#{server.token}")
    page.locator("#open").get_by_role("link", name="batch").click()
    assert server.token not in " ".join(fetched) + str(page.context.cookies())

    page.get_by_label("Silence for").select_option("8h")
    page.get_by_role("button", name="Silence").click()
    page.get_by_role("button", name="Lift the silence").wait_for()
    assert server.incidents()[0]["silence"]["by"] == "admin"
    page.get_by_role("button", name="Lift the silence").click()
    eventually(lambda: server.incidents()[0]["silence"] is None, "the silence to lift")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_client_named_in_markup_is_shown_and_searched_as_text(server: Server, page: Page) -> None:
    name = "<img src=x onerror=alert(1)><b>\"'&amp;"
    loop_until_suppressed(server.session(quote(name, safe="")))
    cause_hold(server.session("other"))
    [incident] = server.incidents("noop_loop")
    for path in ["/", "/incidents", f"/incidents/{incident['id']}", "/calls"]:
        page.goto(path)
        expect(page.get_by_text(name, exact=True).first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)

    expect(page.locator("tbody tr")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("<img\n")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_page_follows_dark_mode_and_says_when_noopgate_is_gone(
    server: Server, page: Page
) -> None:
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 18, 23)")
    server.kill()
    expect(page.locator("#live")).to_have_text("offline")
