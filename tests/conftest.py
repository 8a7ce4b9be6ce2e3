"""These tests run the command named by $FLETCH beside independent readers and writers."""

import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def fletch():
    binary = os.path.abspath(os.environ["FLETCH"])

    def run(*args, status=0, input=None):
        done = subprocess.run([binary, *map(str, args)], input=input, capture_output=True, timeout=300)
        done.stderr = done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    run.binary = binary
    return run
