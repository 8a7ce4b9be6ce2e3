"""Runs the command that the wheel carries."""

import os
import subprocess
import sys

from fletch._command import binary


def main() -> None:
    command = [binary(), *sys.argv[1:]]
    if sys.platform == "win32":  # There, exec does not wait for the new process.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
