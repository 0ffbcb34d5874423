"""The dashboard in headless Chromium. Any error in the console, such as a CSP's, fails a test."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest
import requests
from playwright.sync_api import Browser, Page, expect, sync_playwright

from rig.authority import Authority
from rig.cloud import Cloud, Handler
from rig.controller import POOL_URL, loop_until_suppressed, reconcile
from rig.gke import CLUSTER_URL
from rig.noopgate import Noopgate, Server
from rig.programs import eventually, free_port
from rig.trouble import HELD_URL, TROUBLE, cause_hold, start_cluster
from rig.valkey import Valkey

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

HARD_TO_READ = """() => {
    const cells = [...document.querySelectorAll("td, dd, p")].filter((it) => it.textContent.trim());
    const isHard = (cell) => {
        const box = cell.getBoundingClientRect();
        const wraps = getComputedStyle(cell).whiteSpace !== "nowrap";
        const isSqueezed = wraps && box.width < 100 && box.height > 100;
        return box.width === 0 || box.right > innerWidth || isSqueezed;
    };
    return cells.filter(isHard).map((cell) => cell.textContent.trim());
}"""

StartCloud = Callable[[Handler], Cloud]
OpenPage = Callable[[Server], Page]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(chromium: Path) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def server(noopgate: Noopgate, start_cloud: StartCloud) -> Server:
    links = "notify: { trace_url: 'https://traces.example/t/{trace_id}' }"
    no_collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    return noopgate.serve(start_cluster(start_cloud), TROUBLE + links, env=no_collector)


@pytest.fixture
def open_page(browser: Browser) -> Iterator[OpenPage]:
    complaints: list[str] = []
    with ExitStack() as contexts:

        def open_on(server: Server) -> Page:
            permissions = ["clipboard-read", "clipboard-write"]
            context = browser.new_context(base_url=server.admin_url, permissions=permissions)
            page = contexts.enter_context(context).new_page()
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", lambda error: complaints.append(error.message))
            return page

        yield open_on
    assert [text for text in complaints if "Failed to load resource" not in text] == []


@pytest.fixture
def page(open_page: OpenPage, server: Server) -> Page:
    return open_page(server)


def sign_in(page: Page, token: str) -> None:
    page.get_by_label("Admin token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_an_empty_page_fills_by_itself_and_leads_to_the_field_by_keyboard(
    server: Server, page: Page
) -> None:
    fetched: list[str] = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/")
    expect(page.get_by_role("heading", name="No calls yet")).to_be_visible()
    expect(page.locator("#start pre")).to_contain_text(f"127.0.0.1:{server.port}")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    snippet = page.locator(".snippet code").first.text_content()
    assert page.evaluate("navigator.clipboard.readText()") == snippet
    page.get_by_role("button", name="Dismiss").click()
    assert page.locator("#notice").is_hidden()

    client = server.session("provider-gcp")
    client.headers["user-agent"] = "crossplane-provider-gcp/v2"
    with pytest.raises(requests.exceptions.SSLError):
        client.get(POOL_URL, verify=True)
    expect(page.locator("#start")).to_contain_text("broken off by provider-gcp")
    expect(page.locator("#start pre")).to_contain_text(str(server.bundle))

    loop_until_suppressed(client)
    expect(page.get_by_role("heading", name="1 open incident")).to_be_visible()
    expect(page.locator("#start")).to_have_count(0)
    expect(page.locator("rect.suppressed")).to_have_count(1)
    expect(page.locator("#talkers")).to_contain_text("of them spared")
    link = page.locator("#open").get_by_role("link", name="web")
    for _ in range(12):
        if link.evaluate("link => link === document.activeElement"):
            break
        page.keyboard.press("Tab")
    assert reconcile(client) == "suppressed"
    expect(page.locator("#open td.number").first).to_contain_text("2 of")
    page.keyboard.press("Enter")

    cause = page.locator(".suspect", has_text="Likely cause")
    expect(cause).to_contain_text("config.imageType")
    expect(cause.locator("mark")).to_contain_text(["cos_containerd", "COS_CONTAINERD"])
    expect(page.locator("#facts")).to_contain_text("Crossplane")
    expect(page.locator("a[href^='https://traces.example/t/']")).to_be_visible()
    assert all(url.startswith(server.admin_url) for url in fetched)


def test_what_is_typed_outlasts_refreshes_and_a_withdrawn_token(server: Server, page: Page) -> None:
    client = server.session()
    page.goto(f"/incidents/{cause_hold(client)}")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.locator("#approval").get_by_role("link", name="Sign in").click()
    for token in ["a guess", server.token]:
        sign_in(page, token)

    page.get_by_label("Silence for").select_option("7d")
    page.get_by_label("Reason to approve").fill("drained by hand")
    page.locator("#facts .mono").first.select_text()
    selected = page.evaluate("getSelection().toString()")
    assert client.delete(HELD_URL).headers["x-noopgate"] == "held"
    expect(page.locator("#facts")).to_contain_text("2 held")
    assert selected and page.evaluate("getSelection().toString()") == selected

    page.locator("#live").click()
    token = server.token
    (server.state_dir / "admin.token").write_text("")
    eventually(lambda: "there is no admin token" in server.log(), "the last token to end")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("You are signed out.")
    (server.state_dir / "admin.token").write_text(f"new-{token}")
    eventually(lambda: server.api("GET", "/api/v1/incidents").ok, "the new token")
    page.get_by_role("status").get_by_role("link").click()
    sign_in(page, server.token)
    expect(page.get_by_label("Reason to approve")).to_have_value("drained by hand")
    expect(page.get_by_label("Silence for")).to_have_value("7d")


def test_a_double_tap_approves_once_in_a_freeze_and_outlives_a_crash(
    server: Server, page: Page
) -> None:
    client = server.session()
    hold = cause_hold(client)
    server.cli("freeze", "c1", "--for", "1h", "--reason", "audit week")
    page.goto(f"/login?next=/incidents/{hold}#{server.token}")
    expect(page.locator("#approval")).to_contain_text("audit week")
    expect(page.locator("#cause")).to_contain_text("Guard: ")

    page.get_by_label("Reason to approve").fill("drained by hand")
    page.get_by_role("button", name="Approve").dblclick(delay=150)
    expect(page.locator("#approval")).to_contain_text("Approved by admin: drained by hand")
    server.kill()
    expect(page.locator("#live")).to_have_text("offline")
    server.start()
    page.reload()
    expect(page.locator("#approval")).to_contain_text("Approved by admin: drained by hand")
    expect(page.locator("#timeline li", has_text="Approved by")).to_have_count(1)
    expect(page.locator("#evidence")).not_to_contain_text("Refusing")

    page.get_by_role("link", name="In force").click()
    expect(page.locator("#silences tbody tr")).to_have_count(0)
    expect(page.locator("#approvals tbody tr")).to_have_count(1)
    assert server.session().delete(HELD_URL).ok
    page.locator("#freezes").get_by_role("button", name="Lift").click()
    expect(page.locator("#freezes tbody tr")).to_have_count(0)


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
    expect(page.locator("#user")).to_have_text("Sign in")


def test_searches_keep_their_text_and_a_client_named_in_markup_stays_text(
    server: Server, page: Page
) -> None:
    name = "<img src=x onerror=alert(1)><b>\"'&amp;"
    loop_until_suppressed(server.session(quote(name, safe="")))
    cause_hold(server.session(quote(f"{name}2", safe="")))
    [incident] = server.incidents("noop_loop")
    for path in ["/", "/report", f"/incidents/{incident['id']}", "/calls", "/incidents"]:
        page.goto(path)
        expect(page.get_by_role("link", name=name, exact=True).first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)

    rows = page.locator("tbody tr")
    for words, found in [("<img", 2), ("batch", 1)]:
        page.keyboard.press("/")
        with page.expect_navigation():
            page.keyboard.type(f"{words}\n")
        expect(rows).to_have_count(found)
    page.go_back()
    expect(rows).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_have_value("<img")
    page.get_by_label("Client").select_option(name)
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_count(1)

    page.goto("/")
    page.locator("#talkers").get_by_role("link", name="web").first.click()
    expect(page.locator("#found").get_by_role("link", name="web")).to_be_visible()


def test_every_page_can_be_read_on_a_narrow_screen_and_in_dark_mode(
    server: Server, page: Page
) -> None:
    loop_until_suppressed(server.session("provider-gcp"))
    hold, loop = cause_hold(server.session()), server.incidents("noop_loop")[0]["id"]
    server.cli("silence", loop, "--reason", "the fix is in review")
    incidents = [f"/incidents/{hold}", f"/incidents/{loop}"]
    for path in ["/", "/incidents", "/calls", "/report?by=resource", "/in-force", *incidents]:
        page.goto(path)
        for width in [320, 600, 960, 1000]:
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate(HARD_TO_READ) == [], (path, width)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, width)

    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 18, 23)")


def test_each_of_two_replicas_shows_the_calls_and_decisions_of_both(
    noopgate: Noopgate,
    start_cloud: StartCloud,
    valkey: Valkey,
    open_page: OpenPage,
    tmp_path: Path,
) -> None:
    root, secret = Authority(tmp_path, "shared root"), tmp_path / "secret"
    secret.write_text("one-key-and-token-for-both")
    flags = [f"--store={valkey.url}", f"--ca-cert={root.certificate}", f"--ca-key={root.key}"]
    flags += [f"--fingerprint-key={secret}", f"--admin-tokens={secret}"]
    cloud = start_cluster(start_cloud)
    first, second = replicas = [noopgate.serve(cloud, TROUBLE, flags) for _ in range(2)]
    for replica in replicas:
        (replica.state_dir / "admin.token").symlink_to(secret)

    hold = cause_hold(first.session("cleaner"))
    loop_until_suppressed(first.session("team-a"), second.session("team-a"))
    for replica in replicas * 3:
        reconcile(replica.session("team-a"))
        replica.session("stormy").get(f"{CLUSTER_URL}/nodePools")
    spared = sum(replica.calls(client="team-a", verdict="suppressed") for replica in replicas)
    calls = sum(replica.calls(client="team-a") for replica in replicas)
    assert all(replica.calls(verdict="suppressed") for replica in replicas)

    page = open_page(first)
    for replica in replicas:
        page.goto(f"{replica.admin_url}/report")
        figures = page.locator("tr", has_text="team-a").locator("td")
        expect(figures).to_contain_text(["team-a", "1", str(calls), str(spared)])
    page.goto("/calls?client=stormy")
    throttled = sum(replica.calls(verdict="throttled") for replica in replicas)
    expect(page.locator("tbody tr")).to_have_count(throttled)
    page.goto("/incidents?client=team-a")
    expect(page.locator("td.number").first).to_contain_text(f"{spared} of")

    page.goto(f"/login?next=/incidents/{hold}#{secret.read_text()}")
    page.get_by_label("Reason to approve").fill("drained by hand")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_have_text("Approved.")
    page.goto(f"{second.admin_url}/in-force")
    expect(page.locator("#approvals")).to_contain_text("drained by hand")

    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    page.get_by_role("button", name="Sign out").click()
    silence = f"{first.admin_url}/api/v1/incidents/{hold}/silence"
    eventually(
        lambda: requests.delete(silence, cookies=cookies, timeout=30).status_code == 401,
        "the cookie to end on the other replica",
    )
