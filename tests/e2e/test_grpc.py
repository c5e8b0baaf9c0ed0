"""The gRPC API, from a client that shares no code with the daemon."""

import contextlib
import os
import socket
import subprocess
import sys

import grpc
import pytest
from harness import needs_root, release_only, wait_for

SERVICE = "rooflined.v1.NodeService"


@pytest.fixture
def daemon(simulate):
    return simulate(machine="genoa-9124-1umc")


@pytest.fixture
def service(daemon, connect):
    return connect(daemon, "Node")


def as_user(uid, daemon, code):
    """Runs Python as another user, with the socket's path in `path`."""
    return subprocess.check_output(
        [sys.executable, "-c", f"path = '{daemon.socket}'\n{code}"],
        user=uid,
        cwd="/",
        timeout=60,
    )


DESCRIBE = f"""
import grpc, sys
describe = grpc.insecure_channel('unix:' + path).unary_unary('/{SERVICE}/DescribeNode')
sys.stdout.buffer.write(describe(b'', timeout=30))
"""


def test_describes_the_node(service):
    response = service.DescribeNode()
    assert response.HasField("caller_uid") and response.caller_uid == os.getuid()
    assert response.node.simulated and response.node.microarchitecture == "zen4"
    (only,) = response.node.sockets
    assert (only.cpus, only.cores, list(only.channels)) == ("0-31", 16, [3])


def test_what_is_not_measured_is_unset(simulate, connect):
    daemon = simulate("--access", "msr", scenario="[[fault]]\nkind = 'lockdown'")
    first = connect(daemon, "Node").GetSnapshot().snapshot.sockets[0]
    assert first.HasField("socket") and first.totals.cycles > 0
    assert not first.totals.HasField("flops")
    assert not first.peaks.HasField("memory_bytes_per_second")
    assert (first.sources[0].source, first.sources[0].fault.cause) == ("flops", "lockdown")


def test_a_stream_sends_ever_newer_snapshots(service):
    responses = service.StreamSnapshots(period_seconds=1)
    a, b, c = (next(responses).snapshot for _ in range(3))
    assert a.sequence < b.sequence < c.sequence
    assert a.sockets[0].totals.flops < b.sockets[0].totals.flops < c.sockets[0].totals.flops


@pytest.mark.parametrize("period", [0, 0.5, -1, 1e9, float("nan")])
def test_a_stream_refuses_a_bad_period(service, period):
    with pytest.raises(grpc.RpcError) as error:
        next(service.StreamSnapshots(period_seconds=period))
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_streams_are_limited_and_do_not_hold_up_the_exit(service, daemon):
    streams = [service.StreamSnapshots(period_seconds=3600) for _ in range(16)]
    for responses in streams:
        next(responses)
    with pytest.raises(grpc.RpcError) as error:
        next(service.StreamSnapshots())
    assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    daemon.stop()


def length_delimited(field, text):
    return bytes([field << 3 | 2, len(text)]) + text.encode()


def test_health(service):
    check = service.channel.unary_unary("/grpc.health.v1.Health/Check")
    serving = b"\x08\x01"
    assert check(b"", timeout=30) == serving
    assert check(length_delimited(1, SERVICE), timeout=30) == serving
    with pytest.raises(grpc.RpcError) as error:
        check(length_delimited(1, "nothing"), timeout=30)
    assert error.value.code() == grpc.StatusCode.NOT_FOUND


def test_reflection(service):
    info = service.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    list_services, file_of_symbol = length_delimited(7, "*"), length_delimited(4, SERVICE)
    services, descriptors = info(iter([list_services, file_of_symbol]), timeout=30)
    assert SERVICE.encode() in services
    assert b"StreamSnapshots" in descriptors and b"memory_read_bytes" in descriptors


@needs_root
def test_each_caller_is_known_by_uid(service, daemon):
    for uid in (65534, 0, 4242, 65534):
        answer = as_user(uid, daemon, DESCRIBE)
        assert service.messages.DescribeNodeResponse.FromString(answer).caller_uid == uid


@needs_root
def test_a_users_connections_are_limited_and_their_server_goes_when_idle(daemon):
    served = """
import socket
connections = [socket.socket(socket.AF_UNIX) for _ in range(80)]
for connection in connections:
    connection.connect(path)
print(sum(connection.recv(1) != b'' for connection in connections))
"""
    assert int(as_user(4242, daemon, served)) == 64
    wait_for(lambda: daemon.descriptors() < 30, "the connections to be closed")

    before = daemon.threads()
    for uid in range(5000, 5008):
        as_user(uid, daemon, DESCRIBE)
    busy = daemon.threads()
    assert busy > before
    wait_for(lambda: daemon.threads() <= busy - 8, "the idle servers to end")
    assert as_user(4242, daemon, DESCRIBE)


@needs_root
@release_only
def test_users_are_limited_within_the_units_memory_and_root_still_gets_in(daemon, service):
    served = """
import os, socket
connections = [socket.socket(socket.AF_UNIX) for _ in range(300)]
for uid, connection in enumerate(connections, 5000):
    os.seteuid(uid)
    connection.connect(path)
    os.seteuid(0)
print(sum(connection.recv(1) != b'' for connection in connections))
"""
    assert int(as_user(0, daemon, served)) == 256
    assert service.DescribeNode().caller_uid == 0
    assert daemon.megabytes("VmHWM") < 512 / 2


def test_garbage_on_the_socket_harms_nobody(daemon, service):
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(ConnectionError):
        connection.connect(str(daemon.socket))
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n" * 100)
    assert service.GetSnapshot().snapshot.simulated
