"""Asks a real Prometheus, and reads the dashboards' queries."""

import json
import time
import urllib.parse

from harness import SOURCE, http


def ask(url, expression, seconds=None, step=None):
    """Each series' labels and values: now, or over the last `seconds`."""
    fields = {"query": expression}
    if seconds:
        now = time.time()
        fields |= {"start": now - seconds, "end": now, "step": step}
    endpoint = f"{url}/api/v1/{'query_range' if seconds else 'query'}"
    with http.open(endpoint, urllib.parse.urlencode(fields).encode(), timeout=120) as response:
        result = json.load(response)["data"]["result"]
    return [
        (each["metric"], [float(value) for _, value in each.get("values") or [each["value"]]])
        for each in result
    ]


def dashboard(name):
    return json.loads((SOURCE / f"deploy/grafana/dashboards/{name}.json").read_text())


def unit_of(panel, target):
    for override in panel["fieldConfig"]["overrides"]:
        if override["matcher"]["options"] == target["refId"]:
            return override["properties"][0]["value"]
    return panel["fieldConfig"]["defaults"]["unit"]
