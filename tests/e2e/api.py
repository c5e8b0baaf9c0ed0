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


class Service:
    """Such as Service(channel, "Node").DescribeNode(), with the request's fields as keywords."""

    def __init__(self, channel, name):
        self.channel = channel
        self.messages = messages(f"{name.lower()}_service")
        self.descriptor = self.messages.DESCRIPTOR.services_by_name[f"{name}Service"]

    def __getattr__(self, method):
        streams = method in ("StreamSnapshots", "OpenSession", "Borrow")
        request = getattr(self.messages, f"{method}Request")
        stub = (self.channel.unary_stream if streams else self.channel.unary_unary)(
            f"/{self.descriptor.full_name}/{method}",
            request.SerializeToString,
            getattr(self.messages, f"{method}Response").FromString,
        )
        return lambda **fields: stub(request(**fields), timeout=120)
