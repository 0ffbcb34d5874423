"""Notifications, log lines and silences: each once, through outages, restarts and replicas."""

import json
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from rig.authority import Authority
from rig.cloud import Cloud, Handler, Response
from rig.controller import POOL, loop_until_suppressed, reconcile
from rig.gke import FakeGke
from rig.noopgate import Noopgate
from rig.programs import BINARY, eventually, run
from rig.receiver import Receiver, receiving
from rig.trouble import HELD_URL, TROUBLE, cause_hold, start_cluster
from rig.valkey import Valkey

StartCloud = Callable[[Handler], Cloud]


def policy(*targets: dict[str, Any]) -> str:
    notify = {"targets": targets, "dashboard_url": "https://noopgate.example"}
    return f"{TROUBLE}notify: {json.dumps(notify)}"


def events(hook: Receiver) -> list[tuple[str, str]]:
    return [(post.json()["event"], post.json()["incident"]["kind"]) for post in hook.accepted]


def test_each_kind_of_target_hears_of_the_opening_and_of_the_end(
    noopgate: Noopgate, start_cloud: StartCloud, tmp_path: Path
) -> None:
    with receiving() as hook, receiving() as slack, receiving() as alertmanager:
        (tmp_path / "slack").write_text(f"\ufeff{slack.url}/services/secret-path\r\n")
        (tmp_path / "token").write_text("hook-token\n")
        targets = policy(
            {"type": "webhook", "url": hook.url, "token_file": str(tmp_path / "token")},
            {"type": "slack", "url_file": str(tmp_path / "slack")},
            {"type": "alertmanager", "url": alertmanager.url},
            {"type": "webhook", "url": f"{hook.url}/storms", "kinds": ["storm"]},
        )
        server = noopgate.serve(start_cluster(start_cloud), targets)
        hold = cause_hold(server.session(quote("<!channel>")))
        eventually(lambda: hook.accepted and slack.accepted and alertmanager.accepted, "the news")
        server.cli("approve", hold)
        server.stop()

    link = f"https://noopgate.example/incidents/{hold}"
    assert events(hook) == [("opened", "held_change"), ("resolved", "held_change")]
    assert hook.accepted[0].headers["authorization"] == "Bearer hook-token"
    opened, resolved = (post.json()["text"] for post in slack.accepted)
    assert f"<{link}|Held change>" in opened and "&lt;!channel&gt;" in opened
    assert resolved.startswith("*Resolved")
    [firing], [ended] = (post.json() for post in alertmanager.accepted)
    assert alertmanager.accepted[0].path == "/api/v2/alerts"
    assert (firing["labels"], firing["generatorURL"]) == (ended["labels"], link)
    ends = [datetime.fromisoformat(alert["endsAt"]) for alert in (ended, firing)]
    assert ends[0] <= datetime.now(UTC) < ends[1]

    lines = [json.loads(line) for line in server.log().splitlines()]
    changes = [line["event"] for line in lines if line.get("kind") == "held_change"]
    assert changes == ["incident_opened", "incident_resolved"]
    assert "secret-path" not in server.log()


def test_a_target_hears_only_of_what_it_matches_and_each_made_up_answer_is_logged(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    gke = FakeGke()
    gke.add_pool(POOL)["config"]["resourceLabels"] = {"team": "shop"}
    gke.add_pool("batch")["config"]["resourceLabels"] = {"owner": "data-eng"}
    matches = {
        "/shop": {"team": "shop"},
        "/data": {"team": ["ml", "data-*"], "kind": "held_change"},
        "/nobody": {"team": "shop", "client": "cleaner"},
    }
    with receiving() as hook:
        targets = [{"type": "webhook", "url": hook.url + k, "match": v} for k, v in matches.items()]
        server = noopgate.serve(start_cloud(gke), policy(*targets))
        loop_until_suppressed(server.session("provider-gcp"))
        hold = cause_hold(server.session("cleaner"))
        server.stop()

    heard = sorted((post.path, post.json()["incident"]["team"]) for post in hook.accepted)
    assert heard == [("/data", "data-eng"), ("/shop", "shop")]
    lines = [json.loads(line) for line in server.log().splitlines()]
    suppressed, held = (line for line in lines if line.get("event") == "made_up_answer")
    assert (suppressed["verdict"], suppressed["client"]) == ("suppressed", "provider-gcp")
    assert suppressed["resource"].endswith(f"/nodePools/{POOL}")
    assert (held["verdict"], held["incident"]) == ("held", hold)


def test_what_a_target_missed_arrives_in_order_and_no_restart_repeats_it(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    with receiving() as hook:
        hook.status = 503
        target = {"type": "webhook", "url": f"{hook.url}/secret-path"}
        server = noopgate.serve(start_cluster(start_cloud), policy(target))
        hold = cause_hold(server.session())
        eventually(lambda: hook.refused, "a first try")
        server.cli("approve", hold)
        server.stop()

        hook.status = 200
        server.start()
        eventually(lambda: len(hook.accepted) == 2, "the retries")
        server.stop()
        server.start()
        server.stop()
    assert events(hook) == [("opened", "held_change"), ("resolved", "held_change")]
    assert "secret-path" not in server.log()


def test_an_https_target_is_verified_and_reached_through_the_upstream_proxy(
    noopgate: Noopgate, start_cloud: StartCloud, tmp_path: Path, request: pytest.FixtureRequest
) -> None:
    # Notifications trust the clouds' CA too, so this target needs one of its own.
    authority = Authority(tmp_path, "another root")
    slack = Cloud(authority, lambda _: Response())
    request.addfinalizer(slack.stop)
    upstream = noopgate.serve({"hooks.slack.example": slack.address})
    server = noopgate.serve(
        {"container.googleapis.com": start_cluster(start_cloud).address},
        policy({"type": "slack", "url": "https://hooks.slack.example/services/x"}),
        [f"--upstream-proxy={upstream.proxy_url}"],
    )
    cause_hold(server.session())
    eventually(lambda: "UnknownIssuer" in server.log(), "the certificate to be refused")
    server.stop()
    server.env["SSL_CERT_FILE"] = str(authority.certificate)
    server.start()
    eventually(lambda: slack.count("POST", "Held change") == 1, "the notification")


def test_a_silence_outlives_a_crash_and_holds_back_the_notification(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    with receiving() as hook:
        hook.status = 503
        target = {"type": "webhook", "url": hook.url}
        server = noopgate.serve(start_cluster(start_cloud), policy(target))
        cause_hold(server.session())
        server.cli("silence", "nodePools/batch", "--for=2h", "--reason=planned")
        server.kill()

        hook.status = 200
        server.start()
        loop_until_suppressed(server.session())
        eventually(lambda: hook.accepted, "the loop's notification")
        assert events(hook) == [("opened", "noop_loop")]
        assert "planned" in server.cli("silence").stdout
        server.cli("silence", "batch", "--lift")
        eventually(lambda: ("opened", "held_change") in events(hook), "the hold's notification")


def test_separate_runs_share_incidents_which_commands_read_afterwards(
    noopgate: Noopgate, start_cloud: StartCloud
) -> None:
    with receiving() as hook:
        target = {"type": "webhook", "url": hook.url}
        prefix = noopgate.run_prefix(start_cluster(start_cloud), policy(target))
        script = f"import requests; requests.get('{HELD_URL}'); requests.delete('{HELD_URL}')"
        for _ in range(2):
            run([*prefix, sys.executable, "-c", script], check=False)
    assert events(hook) == [("opened", "held_change")]
    state = f"--state-dir={noopgate.folder / 'run-state'}"
    assert "2 held" in run([BINARY, "explain", "batch", state]).stdout
    assert "1 held change will go through" in run([BINARY, "preview-removal", state]).stdout


def test_replicas_share_incidents_silences_and_history_and_notify_once(
    noopgate: Noopgate, start_cloud: StartCloud, valkey: Valkey, tmp_path: Path
) -> None:
    cloud = start_cluster(start_cloud)
    (tmp_path / "key").write_text("the key of both replicas")
    flags = [f"--store={valkey.url}", f"--fingerprint-key={tmp_path / 'key'}"]
    with receiving() as hook:
        targets = policy({"type": "webhook", "url": hook.url})
        first, second = replicas = [noopgate.serve(cloud, targets, flags) for _ in range(2)]
        loop_until_suppressed(first.session())
        assert [reconcile(replica.session()) for replica in replicas] == ["suppressed"] * 2
        eventually(lambda: all(it.incidents()[0]["spared"] == 3 for it in replicas), "one count")
        shown = "Suppressed</dt><dd>3</dd>"
        eventually(lambda: all(shown in it.api("GET", "/").text for it in replicas), "one plot")
        eventually(lambda: hook.accepted, "the loop's notification")
        first.cli("silence", "web")
        eventually(lambda: second.incidents()[0]["silence"], "the silence to spread")

        # Whichever of them notifies, it hands over in one of these restarts.
        hold = cause_hold(first.session())
        for replica in replicas:
            replica.stop()
            replica.start()
        second.cli("approve", hold)
        eventually(lambda: len(hook.accepted) >= 3, "the hold's notifications")
        for replica in replicas:
            replica.stop()
    held = [("opened", "held_change"), ("resolved", "held_change")]
    assert events(hook) == [("opened", "noop_loop"), *held]


def test_named_tokens_are_reloaded_live(noopgate: Noopgate, tmp_path: Path) -> None:
    tokens = tmp_path / "tokens"
    tokens.write_text("viewer read first-token\n")
    server = noopgate.serve(flags=[f"--admin-tokens={tokens}"])

    def freeze(token: str) -> str:
        return server.cli("freeze", "c1", f"--token={token}", check=False).stderr

    assert "`viewer` may only read" in freeze("first-token")
    tokens.write_text("oncall approve second-token\n")
    eventually(lambda: "not known" in freeze("first-token"), "the old token to be withdrawn")
    freeze("second-token")
    assert '"by":"oncall"' in server.log() and "-token" not in server.log()
