"""Time Avro to Parquet on Ray, in MinIO, with one worker and with two. Start it through python/tests/cluster.sh."""

import argparse
import time
import uuid
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import fletch
import fletch.ray


def seconds(source: str, workers: int, rounds: int) -> float:
    node = {"num_cpus": 1, "object_store_memory": 2 << 30, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    for _ in range(workers - 1):
        cluster.add_node(**node)
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1", logging_level="warning")
    ray.data.DataContext.get_current().enable_progress_bars = False
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        fletch.ray.write(fletch.ray.read(source, split_size="32MiB"), f"s3://fletch/{uuid.uuid4().hex}")
        times.append(time.perf_counter() - start)
    ray.shutdown()
    cluster.shutdown()
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a file of any format")
    parser.add_argument("--copies", type=int, default=8, help="how many Avro files to make of it")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    table, source = fletch.read_table(args.table), f"s3://fletch/{uuid.uuid4().hex}"
    for copy in range(args.copies):
        fletch.write_table(table, f"{source}/{copy}.avro", options={"compression": "snappy"})
    rows = table.num_rows * args.copies
    for workers in 1, 2:
        best = seconds(source, workers, args.rounds)
        print(f"workers: {workers}; {rows} rows in {best:.1f} s, {rows / best / 1e6:.2f} million a second", flush=True)


if __name__ == "__main__":
    main()
