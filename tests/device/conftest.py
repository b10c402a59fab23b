import functools
import subprocess
import sys

import pytest
from device.cases import case


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """`model(name)` is the file of that case's export, made once."""
    folder = tmp_path_factory.mktemp("models")
    return functools.cache(lambda name: case(name).export(folder / f"{name}.onnx"))


@pytest.fixture
def runtime():
    """`runtime(model, "-", "-", input=bytes)` runs the device's command in a process of its own."""

    def run(*words, **keywords):
        command = [sys.executable, "-m", "firmware_runtime", *map(str, words)]
        return subprocess.run(command, capture_output=True, timeout=300, **keywords)

    return run


@pytest.fixture
def refused():
    """`refused("text", *words)` runs the command here, and expects one message that holds this text."""
    from firmware_runtime.command import main

    def run(text, *words):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, words)))
        assert stopped.value.code.startswith("Error: ")
        assert text in stopped.value.code
        assert "\n" not in stopped.value.code

    return run
