"""What scripts/package builds. `scripts/test --vm` runs these."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, SOURCE, needs_root
from readme import first_example, run_first_example

CONTENTS = """bin/rooflined bin/rooflined-sim bin/rooflinectl lib/systemd/system/rooflined.service
lib/udev/rules.d/60-rooflined.rules lib/sysusers.d/rooflined.conf share/rooflined/slurm/epilog
share/rooflined/prometheus/rooflined.alerts.yml share/rooflined/grafana/dashboards/cluster.json
share/rooflined/proto/rooflined/v1/job.proto share/man/man8/rooflined.8.gz
share/bash-completion/completions/rooflinectl""".split()

# Of RHEL 9's base system, with what its systemd and OpenSSL load.
SYSTEM = "acl c cap crypto gcc_s gcrypt gpg-error lz4 lzma m ssl stdc++ systemd udev z zstd".split()


def package(release):
    variables = {**os.environ, "PACKAGE_RELEASE": str(release)}
    paths = subprocess.check_output(SOURCE / "scripts/package", env=variables, text=True).split()
    return {path.rpartition(".")[2]: path for path in paths}


@pytest.fixture(scope="module")
def packages():
    return package(1)


def test_lintian_finds_no_error(packages):
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error", packages["deb"]], check=True)


@pytest.mark.parametrize("kind", ["rpm", "gz"])
def test_the_portable_ones_run_on_what_rhel_9_has(packages, tmp_path, kind):
    if kind == "gz":
        prefix = tmp_path
        subprocess.run(
            ["tar", "-xf", packages[kind], "-C", prefix, "--strip-components=1"], check=True
        )
    else:
        prefix = tmp_path / "usr"
        install = [
            "rpm",
            "--root",
            tmp_path,
            "--install",
            "--nodeps",
            "--noscripts",
            packages[kind],
        ]
        subprocess.run(install, check=True, capture_output=True)
        kept = subprocess.check_output(["rpm", "-qp", "--configfiles", packages[kind]], text=True)
        assert kept == "/etc/rooflined/rooflined.toml\n"
    assert [name for name in CONTENTS if not (prefix / name).exists()] == []
    run_first_example(prefix / "bin", tmp_path)

    programs = list((prefix / "bin").iterdir())
    loaded = re.findall(
        r"lib(\S+)\.so\S* => (\S+)", subprocess.check_output(["ldd", *programs], text=True)
    )
    assert {name for name, path in loaded if not path.startswith(str(prefix))} <= set(SYSTEM)
    symbols = subprocess.check_output(
        ["objdump", "-T", *programs, *(prefix / "lib/rooflined").iterdir()], text=True
    )
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 34
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", symbols))) <= 29


@needs_root
def test_the_deb_in_a_virtual_machine(packages, tmp_path):
    shutil.copy(packages["deb"], tmp_path / "old.deb")
    later = package(2)
    shutil.copy(later["deb"], tmp_path / "new.deb")
    for path in later.values():
        os.remove(path)
    shutil.copy(BUILD / "tests/fuse_node", tmp_path)
    (tmp_path / "example.sh").write_text(first_example())
    tmp_path.chmod(0o755)
    subprocess.run([SOURCE / "tests/packages/boot.sh", tmp_path], check=True)
