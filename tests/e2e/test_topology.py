import json
import os
import subprocess
import sys

import pytest
from harness import BIN, needs_root, run
from pytest import approx
from sysfs import RomeNode

# LeakSanitizer is off, because hwloc's PCI plugin never frees its table of device names.
ENVIRONMENT = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def rome(tmp_path_factory):
    return RomeNode(tmp_path_factory.mktemp("rome")).root


def topology(*arguments, socket="/nonexistent"):
    result = run("rooflinectl", "--socket", socket, "topology", *arguments, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def check_rome(report):
    assert [(each["socket"], each["cores"], each["cpus"]) for each in report["sockets"]] == [
        (0, 64, "0-63,128-191"),
        (1, 64, "64-127,192-255"),
    ]
    nodes = [node for socket in report["sockets"] for node in socket["numa_nodes"]]
    assert [node["node"] for node in nodes] == list(range(8))
    assert (nodes[0]["cpus"], nodes[7]["cpus"]) == ("0-15,128-143", "112-127,240-255")
    assert nodes[0]["memory_bytes"] == 128 << 30
    found = {
        device["address"]: (device["kind"], node["node"], device["switches"][0]["address"])
        for node in nodes
        for device in node.get("devices", [])
    }
    assert found == {
        "0000:03:00.0": ("GPU", 3, "0000:01:00.0"),
        "0000:04:00.0": ("GPU", 3, "0000:01:00.0"),
        "0000:43:00.0": ("GPU", 1, "0000:41:00.0"),
        "0000:44:00.0": ("GPU", 1, "0000:41:00.0"),
        "0000:83:00.0": ("GPU", 7, "0000:81:00.0"),
        "0000:84:00.0": ("GPU", 7, "0000:81:00.0"),
        "0000:85:00.0": ("NIC", 7, "0000:81:00.0"),
        "0000:c3:00.0": ("GPU", 5, "0000:c1:00.0"),
        "0000:c4:00.0": ("GPU", 5, "0000:c1:00.0"),
    }
    assert "devices" not in report and not any("devices" in each for each in report["sockets"])
    speeds = [device["link"]["bytes_per_second"] for device in nodes[5]["devices"]]
    assert speeds == approx([31.5e9, 15.75e9], rel=0.002)
    assert nodes[7]["devices"][2]["interfaces"] == ["mlx5_0"]


def test_a_rome_node_with_eight_gpus(rome, simulate):
    daemon = simulate(machine="rome-7742-2s")
    report = topology("--root", rome, "--json", socket=daemon.socket)
    check_rome(report)
    assert [each["channels"] for each in report["sockets"]] == [list(range(8))] * 2
    text = topology("--root", rome, socket=daemon.socket)
    assert text.count("AMD EPYC 7742") == 2
    assert "Active memory channels: 8 (0-7)" in text and "SIMULATED" in text
    assert "\n    Switch 0000:c1:00.0: PCIe 4.0 x16, 31.5 GB/s\n      GPU 0000:c3:00.0 NVI" in text
    assert "PCIe 4.0 x8 of x16" in text and text.count("Switch") == 4


def test_the_same_from_lstopos_xml(rome, folder):
    xml = folder / "rome.xml"
    subprocess.run(["lstopo-no-graphics", "--input", rome, xml], check=True)
    check_rome(topology("--xml", xml, "--json"))
    saved = folder / "saved.xml"
    saved.write_bytes(b"\xef\xbb\xbf" + xml.read_bytes().replace(b"\n", b"\r\n"))
    assert topology("--xml", saved) == topology("--xml", xml)

    saved.write_text("<html/>")
    result = run("rooflinectl", "topology", "--xml", saved)
    assert result.returncode == 1 and "make it with 'lstopo FILE.xml'" in result.stderr


def test_a_small_node_has_its_size_and_hwloc_3s_file_its_remedy(folder):
    xml = folder / "small.xml"
    machine = "pack:1 numa:1(memory=536870912) core:1 pu:1"
    subprocess.run(["lstopo-no-graphics", "--input", machine, xml], check=True)
    assert "512 MiB" in run("rooflinectl", "topology", "--xml", xml).stdout
    xml.write_text(xml.read_text().replace('<topology version="2.0"', '<topology version="3.0"'))
    assert "is from hwloc 3" in run("rooflinectl", "topology", "--xml", xml).stderr


def test_this_machine_does_not_get_another_ones_channels(simulate):
    scenario = f"machine = {{cores_per_socket = {os.cpu_count() + 1}}}"
    report = topology("--json", socket=simulate(machine="turin-9655", scenario=scenario).socket)
    assert report["sockets"][0]["cpus"].startswith("0")
    assert not any("channels" in socket for socket in report["sockets"])


@needs_root
def test_a_server_on_the_port_of_an_x_display_is_left_alone():
    # Port 6006 is that of the X display :6, and also TensorBoard's default.
    script = """
import select, socket, subprocess, sys
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = socket.create_server(("127.0.0.1", 6006))
subprocess.run(sys.argv[1:], check=True, timeout=60)
assert select.select([server], [], [], 0)[0] == [], "the command connected to the server"
"""
    command = [BIN / "rooflinectl", "--socket", "/nonexistent", "topology", "--json"]
    output = subprocess.check_output(
        ["unshare", "--net", sys.executable, "-c", script, *command], env=ENVIRONMENT
    )
    assert json.loads(output)["sockets"]
