from __future__ import annotations

import subprocess
from collections.abc import Iterator, Sequence
from types import TracebackType

from . import ctl
from .errors import Error
from .figure import Figure, Row, optional
from .v1 import reports_pb2

_BEGUN = "Measuring until input comes or ends.\n"


class Measurement:
    """Counts from the start of a `with` block to its end. Then `m["name"]` is a metric's Figure."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = [*command, "--until-input"]
        self._process: subprocess.Popen[str] | None = None
        self._report: reports_pb2.SessionReport | None = None

    def __enter__(self) -> Measurement:
        if self._process is not None:
            raise Error("this measurement is going on already; call measure() again for another")
        self._report = None
        process = ctl.start(self._command)
        assert process.stderr is not None
        told = ""
        for line in process.stderr:
            if line == _BEGUN:
                self._process = process
                return self
            told += line
        process.communicate()
        raise ctl.error_from(told)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        process, self._process = self._process, None
        assert process is not None
        # A byte, since a child that the block forked may hold the pipe open.
        output, complaint = process.communicate("\n")
        if output:
            self._report = ctl.parse(output, reports_pb2.SessionReport())
        # The block's own exception matters more.
        if kind is None and (complaint and process.returncode != 0 or not output):
            raise ctl.error_from(complaint)

    @property
    def message(self) -> reports_pb2.SessionReport:
        """All of the report. There, what was not measured reads as 0."""
        if self._report is None:
            raise Error("there are no figures yet; read them after the `with` block")
        return self._report

    @property
    def elapsed_seconds(self) -> float:
        return self.message.elapsed_seconds

    @property
    def simulated(self) -> bool:
        return self.message.node.simulated

    @property
    def notes(self) -> list[str]:
        """What else bears on the figures."""
        return list(self.message.notes)

    def __iter__(self) -> Iterator[str]:
        return (metric.name for metric in self.message.node_metrics)

    def __getitem__(self, name: str) -> Figure:
        """Over all of the measured sockets."""
        metrics = {metric.name: metric for metric in self.message.node_metrics}
        if name not in metrics:
            raise KeyError(f"no metric {name!r}; choose from {', '.join(metrics)}")
        return Figure.of(metrics[name].figure)

    def rows(self, per_cpu: bool = False) -> list[Row]:
        """Each metric for each socket or channel, or for each CPU if those were measured."""
        rows = []
        for metric in self.message.cpu_metrics if per_cpu else self.message.metrics:
            figure = Figure.of(metric.figure)
            rows.append(
                {
                    "name": metric.name,
                    **{place: optional(metric, place) for place in ("socket", "channel", "cpu")},
                    "value": figure.value,
                    "unit": metric.unit,
                    "coverage": figure.coverage,
                    "method": figure.method,
                    "reason": figure.reason,
                    "simulated": self.simulated,
                }
            )
        return rows
