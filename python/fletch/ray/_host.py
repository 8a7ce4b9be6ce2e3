"""Carries codecs and limits from the driver to the workers."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ray

from fletch import _flags
from fletch._command import Process


def shared_location(uri: _flags.Path) -> str:
    """Spells a local path so that it means the same in a worker's folder."""
    text = _flags.location(uri)
    return text if "://" in text else os.path.join(os.getcwd(), text)


class Host:
    """Reads local codecs once, into Ray's object store. Pinned URIs are fetched by each worker."""

    def __init__(self, codecs: _flags.Paths, limits: _flags.Limits | None, threads: int) -> None:
        self._flags = _flags.host((), limits, threads)
        self._codecs: list[str | ray.ObjectRef] = []
        for codec in _flags.paths(codecs):
            if "://" in codec:
                self._codecs.append(codec)
                continue
            with tempfile.TemporaryDirectory() as folder:
                Process(["internal", "pack"], self._flags, [codec, folder]).finish()
                self._codecs += [ray.put(packed.read_bytes()) for packed in sorted(Path(folder).iterdir())]

    @contextlib.contextmanager
    def flags(self) -> Iterator[tuple[list[str], Path]]:
        """Yields the command's flags, and a private folder that lasts as long as they are valid."""
        with tempfile.TemporaryDirectory(prefix="fletch-") as name:
            paths: list[_flags.Path] = []
            for number, codec in enumerate(self._codecs):
                if isinstance(codec, str):
                    paths.append(codec)
                else:
                    paths.append(path := Path(name, f"{number}.wasm"))
                    path.write_bytes(ray.get(codec))
            yield self._flags + _flags.host(paths, None, None), Path(name)
