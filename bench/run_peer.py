"""Runs one peer's query, and prints its duration in seconds, which excludes the peer's start-up.

Usage: run_peer.py PEER QUERY tsv|csv OUTPUT INPUT [RIGHT_INPUT]
"""

import importlib
import sys
import time

from peers import PEER_MODULES, OutputFormat, QueryRequest


def main() -> None:
    peer_name, query_name, output_format, *paths = sys.argv[1:]
    # Only one peer is imported, so that the others' libraries do not add to the peak memory.
    module = importlib.import_module(PEER_MODULES[peer_name])
    run_query = module.prepare_query(QueryRequest(query_name, OutputFormat(output_format), *paths))
    start_time = time.perf_counter()
    run_query()
    print(time.perf_counter() - start_time)


if __name__ == "__main__":
    main()
