"""The alert rules and the Grafana dashboard, against a real Prometheus and promtool."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests
import yaml

from rig.cloud import Cloud, Handler
from rig.controller import POOL_URL, load
from rig.noopgate import Noopgate
from rig.programs import PROJECT, Daemon, eventually, free_port, listens, run
from rig.trouble import TROUBLE, start_cluster

MONITORING = PROJECT / "deploy/monitoring"
GROUPS = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]
PANELS = json.loads((MONITORING / "grafana.json").read_text())["panels"]
PANEL_QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def metrics_in(text: str) -> set[str]:
    return set(re.findall(r"noopgate_\w+", text))


def test_promtool_sees_every_rule_both_fire_and_keep_quiet(promtool: Path) -> None:
    run([promtool, "test", "rules", "alerts.test.yaml"], cwd=MONITORING)
    tests = yaml.safe_load((MONITORING / "alerts.test.yaml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    covered = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert covered == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_every_rule_links_to_its_own_section_of_the_runbook() -> None:
    sections = re.findall(r"^## (\w+)$", (PROJECT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert sections == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert rule["annotations"]["runbook_url"].endswith(f"runbook.md#{rule['alert'].lower()}")


def test_the_rules_metrics_exist_from_start_up(noopgate: Noopgate) -> None:
    page = noopgate.serve().api("GET", "/metrics").text
    sampled = set(re.findall(r"^noopgate_\w+", page, re.MULTILINE))
    assert metrics_in(" ".join(rule["expr"] for rule in RULES)) <= sampled


def test_prometheus_scrapes_a_storm_and_fires_and_answers_every_panel(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], prometheus: Path, tmp_path: Path
) -> None:
    server, port = noopgate.serve(start_cluster(start_cloud), TROUBLE), free_port()
    target = {"targets": [f"127.0.0.1:{server.admin_port}"]}
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(MONITORING / "alerts.yaml")],
        "scrape_configs": [{"job_name": "noopgate", "static_configs": [target]}],
    }
    (tmp_path / "prometheus.yaml").write_text(json.dumps(config))
    flags = [
        f"--config.file={tmp_path / 'prometheus.yaml'}",
        f"--storage.tsdb.path={tmp_path / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def query(expression: str) -> list[Any]:
        url = f"http://127.0.0.1:{port}/api/v1/query"
        answer = requests.get(url, {"query": expression}, timeout=30)
        assert answer.status_code in (200, 503), answer.text
        return list(answer.json()["data"]["result"]) if answer.ok else []

    daemon, client = (
        Daemon([prometheus, *flags], tmp_path / "prometheus.log"),
        server.session("stormy"),
    )
    try:
        daemon.wait_until(lambda: listens(port) and bool(query("up == 1")))
        assert query('ALERTS{alertstate="firing"}') == []
        with load(lambda _: client.get(POOL_URL), pause=0.02):
            [alert] = eventually(lambda: query('ALERTS{alertstate="firing"}'), "an alert", 60)
        assert alert["metric"]["alertname"] == "NoopgateReconcileStorm"
        assert alert["metric"]["client"] == "stormy"

        server.session().put(POOL_URL, data="not JSON")
        eventually(lambda: query("noopgate_uninspected_calls_total"), "an uninspected call")
        for expression in PANEL_QUERIES:
            query(expression.replace("$__rate_interval", "1m").replace("$__range", "1m"))
        for name in metrics_in(" ".join(PANEL_QUERIES)):
            assert query(name), f"{name} has no samples"
    finally:
        daemon.kill()
