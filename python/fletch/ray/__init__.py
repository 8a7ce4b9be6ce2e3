"""Ray Data sources and sinks. Codecs travel with the job, and each task has the limits to itself."""

from fletch.ray._sink import write
from fletch.ray._source import read

__all__ = ["read", "write"]
