from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import TypeVar
from urllib.parse import quote

import grpc
from google.protobuf.message import Message

from . import ctl
from .errors import Error, NotFound, PermissionDenied, Unavailable
from .job import Job
from .measurement import Measurement
from .snapshot import Snapshot
from .v1 import job_pb2, job_service_pb2, node_pb2, node_service_pb2

M = TypeVar("M", bound=Message)

_DEFAULT_SOCKET = "/run/rooflined/rooflined.sock"
_PATIENCE_SECONDS = 5
_SNAPSHOT_ATTEMPTS = 4
_FRESH_SECONDS = 0.5
_STATES = {
    "running": job_pb2.JOB_STATE_RUNNING,
    "suspended": job_pb2.JOB_STATE_SUSPENDED,
    "finished": job_pb2.JOB_STATE_FINISHED,
}


def _listed(items: str | Iterable[object]) -> str:
    return items if isinstance(items, str) else ",".join(map(str, items))


class Client:
    """The daemon on this node. It keeps no connection, so it outlives restarts and forks."""

    def __init__(
        self,
        socket: str | os.PathLike[str] | None = None,
        rooflinectl: str | os.PathLike[str] = "rooflinectl",
    ) -> None:
        self.socket = os.path.abspath(
            socket or os.environ.get("ROOFLINED_SOCKET") or _DEFAULT_SOCKET
        )
        self._ctl = [os.fspath(rooflinectl), f"--socket={self.socket}", "--json"]

    def node(self) -> node_pb2.Node:
        request = node_service_pb2.DescribeNodeRequest()
        return self._call("Node", request, node_service_pb2.DescribeNodeResponse).node

    def snapshot(self) -> Snapshot:
        """From the next sweep, in a second or two. If sweeps stall, from the last, after 4 s."""
        request = node_service_pb2.GetSnapshotRequest()
        # The daemon waits a second for a sweep, and forces them a second apart. So a call that
        # follows another often just misses its sweep, and gets the old one.
        for _ in range(_SNAPSHOT_ATTEMPTS):
            message = self._call("Node", request, node_service_pb2.GetSnapshotResponse).snapshot
            if message.age_seconds < _FRESH_SECONDS:
                break
        return Snapshot.of(message)

    def snapshots(self, period_seconds: float = 1) -> Iterator[Snapshot]:
        """One now, and then one in each period."""
        with self._channel() as channel:
            stream = channel.unary_stream(
                "/rooflined.v1.NodeService/StreamSnapshots",
                node_service_pb2.StreamSnapshotsRequest.SerializeToString,
                node_service_pb2.StreamSnapshotsResponse.FromString,
            )
            request = node_service_pb2.StreamSnapshotsRequest(period_seconds=period_seconds)
            for response in stream(request):
                yield Snapshot.of(response.snapshot)

    def job(self, job_id: int | str, run: int | None = None) -> Job:
        """This node's record of the job, with its timeline."""
        request = job_service_pb2.GetJobRequest(job_id=str(job_id), run=run)
        return Job.of(self._call("Job", request, job_service_pb2.GetJobResponse).job)

    def jobs(
        self,
        *,
        uid: int | None = None,
        account: str | None = None,
        state: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
    ) -> Iterator[Job]:
        """All of this node's records that match and that you may see, the latest first."""
        request = job_service_pb2.ListJobsRequest(uid=uid, account=account, page_size=500)
        if state is not None:
            if state.lower() not in _STATES:
                raise ValueError(f"no state {state!r}; choose from {', '.join(_STATES)}")
            request.state = _STATES[state.lower()]
        for time, bound in ((since, request.started_since), (before, request.started_before)):
            if time is not None:
                bound.FromDatetime(time.astimezone(timezone.utc))
        while True:
            page = self._call("Job", request, job_service_pb2.ListJobsResponse)
            yield from map(Job.of, page.jobs)
            if page.warning:
                raise Error(f"the list is incomplete: {page.warning}")
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def report(
        self,
        job_id: int | str,
        *,
        run: int | None = None,
        nodes: str | Iterable[str] | None = None,
        archive: str | os.PathLike[str] | None = None,
    ) -> Job:
        """As `rooflinectl job`: with the verdict, and from other nodes or the archive too."""
        options = {
            "run": run,
            "nodes": None if nodes is None else _listed(nodes),
            "archive": None if archive is None else os.fspath(archive),
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        output, complaint = ctl.start([*self._ctl, "job", *flags, "--", str(job_id)]).communicate()
        if not output:
            raise ctl.error_from(complaint)
        return Job.of(ctl.parse(output, job_pb2.JobRecord()))

    def measure(
        self,
        *groups: str | os.PathLike[str],
        events: str | Iterable[str] = (),
        cpus: str | Iterable[int] | None = None,
        per_cpu: bool = False,
    ) -> Measurement:
        """For a `with` block. Groups, events and CPUs are as for `rooflinectl session`."""
        flags = [f"--group={os.fspath(group)}" for group in groups]
        if listed := _listed(events):
            flags.append(f"--event={listed}")
        if cpus is not None:
            flags += ["--cpus", _listed(cpus)]
        if per_cpu:
            flags.append("--per-cpu")
        return Measurement([*self._ctl, "session", *flags])

    def _call(self, service: str, request: Message, response: type[M]) -> M:
        method = request.DESCRIPTOR.name.removesuffix("Request")
        with self._channel() as channel:
            call = channel.unary_unary(f"/rooflined.v1.{service}Service/{method}")
            return response.FromString(call(request.SerializeToString(), _PATIENCE_SECONDS))

    @contextmanager
    def _channel(self) -> Iterator[grpc.Channel]:
        # Otherwise a new channel would inherit an older one's pause after a failure to connect.
        options = [("grpc.use_local_subchannel_pool", 1)]
        try:
            with grpc.insecure_channel(f"unix:{quote(self.socket)}", options) as channel:
                yield channel
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise Unavailable(
                    f"no daemon answers on {self.socket} ({error.details()}); start rooflined, or "
                    "name its socket with Client(socket) or ROOFLINED_SOCKET"
                ) from None
            kinds = {
                grpc.StatusCode.NOT_FOUND: NotFound,
                grpc.StatusCode.PERMISSION_DENIED: PermissionDenied,
            }
            raise kinds.get(error.code(), Error)(error.details()) from None
