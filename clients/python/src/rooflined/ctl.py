"""Groups, verdicts and combined jobs are rooflinectl's work, so their rules exist only once."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from typing import TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from .errors import Error

M = TypeVar("M", bound=Message)


def start(command: Sequence[str]) -> subprocess.Popen[str]:
    try:
        # In a session of its own, because Ctrl-C is for the caller to handle.
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise Error(
            f"cannot run {command[0]}: {error.strerror}; put rooflinectl on the PATH, or name it "
            "with Client(rooflinectl=...)"
        ) from error


def parse(output: str, message: M) -> M:
    return json_format.Parse(output, message, ignore_unknown_fields=True)


def error_from(complaint: str) -> Error:
    text = complaint.strip().removeprefix("rooflinectl: ")
    return Error(text or "rooflinectl ended with no answer; was it killed?")
