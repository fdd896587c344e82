"""Checks that DuckDB and pyarrow read from a fresh store the very rows that logquet does."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import stores

# Enough for several pages and row groups.
RECORDS = 140_000


def varied_log() -> str:
    """Long runs of equal values, values that never repeat, NULLs, and text beyond ASCII."""
    lines = []
    for n in range(RECORDS):
        stamp = f"0610 10:{n // 6000:02}:{n // 100 % 60:02}.{n * 7919 % 1_000_000:06}"
        fields = f' pod="shop/till-{n % 700}" größe="{n * n}" empty=""' if n % 3 else ""
        lines.append(f'{"IIIWE"[n // 900 % 5]}{stamp} {n % 11:7} oven.go:{n % 40}] "tray {n} 完了"{fields}\n')
    return "".join(lines)


def canonical(rows: Iterable[dict[str, Any]]) -> Counter[str]:
    def as_text(time: datetime) -> str:
        return time.astimezone(UTC).isoformat()

    return Counter(json.dumps(row, default=as_text, sort_keys=True) for row in rows)


def of_arrow(table: pa.Table) -> Counter[str]:
    return canonical(table.to_pylist(maps_as_pydicts="strict"))


def of_logquet(logquet: Path, store: Path, table: str, schema: pa.Schema) -> Counter[str]:
    command = [str(logquet), "query", f"FROM {table}", "--store", str(store), "--format", "jsonl"]
    rows = [json.loads(line) for line in subprocess.run(command, check=True, capture_output=True).stdout.splitlines()]
    times = [field.name for field in schema if pa.types.is_timestamp(field.type)]
    return canonical(row | {name: datetime.fromisoformat(row[name]) for name in times if row[name]} for row in rows)


def main() -> int:
    logquet = Path(sys.argv[1]).resolve()
    faults = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "varied.log").write_text(varied_log(), encoding="utf-8")
        store = stores.ingest(logquet, folder, Path("varied.log"))
        peer = stores.open_in_duckdb(store)
        # These filters use the statistics in the footers.
        late = (
            f"FROM read_parquet(?) WHERE run = 'varied.log' AND line > {RECORDS - 10} AND ts > '2025-06-10 10:23:00Z'"
        )
        if len(peer.execute(late, [str(store / "events/*.parquet")]).fetchall()) != 10:
            faults.append("DuckDB does not find the last ten records")
        for table in stores.tables(store):
            read = {"pyarrow": pq.read_table(store / table), "DuckDB": peer.table(table).to_arrow_table()}
            ours = of_logquet(logquet, store, table, read["pyarrow"].schema)
            for tool, rows in read.items():
                if (theirs := of_arrow(rows)) != ours:
                    faults.append(f"{table}: logquet reads {list(ours - theirs)[:1]}, {tool} {list(theirs - ours)[:1]}")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
