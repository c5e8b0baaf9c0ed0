"""The gRPC API, through messages that are generated here and share no code with the daemon."""

import importlib
import subprocess
import sys

from harness import SOURCE


def generate(folder):
    protos = list((SOURCE / "proto").rglob("*.proto"))
    subprocess.run(["protoc", f"-I{SOURCE}/proto", f"--python_out={folder}", *protos], check=True)
    sys.path.insert(0, str(folder))


def messages(name):
    """Those of rooflined/v1/<name>.proto, once they are generated."""
    return importlib.import_module(f"rooflined.v1.{name}_pb2")
