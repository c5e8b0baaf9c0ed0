"""Prometheus's configuration and rules, under promtool."""

import re
import subprocess

import pytest
from harness import SOURCE, release_only

pytestmark = release_only
RULES = SOURCE / "deploy/prometheus"
CASES = sorted((SOURCE / "tests/prometheus").glob("*.yml"))


def test_the_configuration_is_valid():
    subprocess.run(["promtool", "check", "config", RULES / "prometheus.yml"], check=True)


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_cases(cases):
    subprocess.run(["promtool", "test", "rules", cases], check=True)


def test_each_rule_has_cases_and_is_in_the_manual():
    rules = "".join(path.read_text() for path in RULES.glob("rooflined.*.yml"))
    cases = "".join(path.read_text() for path in CASES)
    manual = (SOURCE / "docs/monitoring.md").read_text()
    alerts, records = (set(re.findall(rf"- {kind}: (\S+)", rules)) for kind in ("alert", "record"))
    firing = re.findall(r"alertname: (\w+)\n *exp_alerts:", cases)
    silent = re.findall(r"alertname: (\w+), exp_alerts: \[\]", cases)
    assert set(firing) == set(silent) == alerts == set(re.findall(r"`(Rooflined\w+)`", manual))
    assert set(re.findall(r"expr: .*?(\w+:rooflined_\w+:\w+)", cases)) == records
    assert set(re.findall(r"`(\w+:rooflined_\w+:\w+)`", manual)) == records
