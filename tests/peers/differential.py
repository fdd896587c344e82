"""Runs generated queries in logquet and in DuckDB on one store, and prints the seed and query of each difference.

A seed makes one query, so `--seed N --count 1` repeats it.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

import self_joins
import stores
from queries import Generator

Rows = list[tuple[Any, ...]]
# The rows of a query, or why there are none.
Answer = Rows | str

QUERIES_A_PROCESS = 50
END_OF_RESULT = 'SELECT 1 AS "end of result"'


def ask_logquet(command: list[str], queries: list[str], timeout: float) -> Iterator[Answer]:
    """The answer to each query. A script ends at its first error, so the rest then go to a new process."""
    while queries:
        script = "".join(f"{sql};\n{END_OF_RESULT};\n" for sql in queries[:QUERIES_A_PROCESS]).encode()
        try:
            done = subprocess.run(command, input=script, capture_output=True, timeout=timeout, check=False)
            output, failure = done.stdout, done.returncode and f"exit {done.returncode}: {done.stderr.decode()}"
        except subprocess.TimeoutExpired as late:
            output, failure = late.stdout or b"", "it does not end"
        *results, _ = output.decode().split('{"end of result":1}\n')
        answers: list[Answer] = [[tuple(json.loads(row).values()) for row in rows.splitlines()] for rows in results]
        if failure:
            answers.append(failure)
        yield from answers
        queries = queries[len(answers) :]


def ask_duckdb(peer: duckdb.DuckDBPyConnection, sql: str) -> Answer:
    try:
        return peer.execute(sql).fetchall()
    except duckdb.Error as error:
        return str(error)


def comparable(cell: Any) -> Any:
    """A number to twelve digits, in one type."""
    if isinstance(cell, float | Decimal) and math.isfinite(cell):
        return float(f"{cell:.12g}")
    return cell


def difference(ours: Answer, theirs: Rows, is_ordered: bool) -> str | None:
    if isinstance(ours, str):
        return f"logquet fails: {ours.strip()[:400]}"
    our_rows, their_rows = ([tuple(map(comparable, row)) for row in rows] for rows in (ours, theirs))
    left, right = Counter(our_rows), Counter(their_rows)
    if left != right:
        return f"only logquet: {list((left - right).items())[:3]}; only DuckDB: {list((right - left).items())[:3]}"
    for place, (our_row, their_row) in enumerate(zip(our_rows, their_rows, strict=True)):
        if is_ordered and our_row != their_row:
            return f"another order: row {place} is {our_row} in logquet, and {their_row} in DuckDB"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logquet", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="that of the first query")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--store", type=Path, help="in place of a store of the examples")
    parser.add_argument("--cluster", metavar="HOST:PORT")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one process; it only ends a hang")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    statements = [self_joins.statement(seed) if seed % 4 == 3 else Generator(seed).statement() for seed in seeds]
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        store = options.store or stores.ingest(options.logquet.resolve(), Path(folder))
        peer = stores.open_in_duckdb(store)
        command = [str(options.logquet), "query", "-f", "-", "--store", str(store), "--format", "jsonl"]
        command += ["--cluster", options.cluster] if options.cluster else []
        answers = ask_logquet(command, [statement.sql for statement in statements], options.timeout)
        for seed, statement, ours in zip(seeds, statements, answers, strict=True):
            theirs = ask_duckdb(peer, statement.sql)
            if isinstance(theirs, str):
                counts["refused by DuckDB"] += 1
            elif found := difference(ours, theirs, statement.is_ordered):
                counts["different"] += 1
                print(f"seed {seed}: {statement.sql}\n  {found}", flush=True)
            else:
                counts["equal, with rows" if theirs else "equal, without rows"] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    # Agreement on empty results alone would prove little.
    is_telling = options.count < 100 or counts["equal, with rows"] > options.count / 3
    return 0 if is_telling and not counts["different"] else 1


if __name__ == "__main__":
    sys.exit(main())
