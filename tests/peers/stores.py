"""Makes a small store with logquet, and opens it in DuckDB."""

import json
import subprocess
from pathlib import Path

import duckdb

PROJECT = Path(__file__).resolve().parents[2]


def requests_log() -> str:
    """JSON lines that cross midnight, some without a level or a field."""
    lines = []
    for n in range(60):
        record = {
            "ts": f"2025-06-{10 + n // 30}T{n % 30 * 4 // 5:02}:{n * 7 % 60:02}:00Z",
            "level": ["info", "error", None, "warning", "info"][n % 5],
            "msg": f"request {n}",
            "job": ["x", "y", None, "z"][n % 4],
            "code": ["500", "200", "503", None, "soon", "404", "500"][n % 7],
        }
        lines.append(json.dumps({key: value for key, value in record.items() if value}))
    return "\n".join(lines) + "\n"


def ingest(logquet: Path, folder: Path, *more_logs: Path) -> Path:
    """The store of the examples, a few odd logs and `more_logs`, made in `folder`."""
    (folder / "requests.log").write_text(requests_log())
    (folder / "long.log").write_text("Jun 10 10:00:00.000 - 129600s E ns/shop pod/till reason/Slow a day and a half\n")
    logs = [PROJECT / "examples/jobs", Path("requests.log"), Path("long.log"), *more_logs]
    command = [str(part) for part in (logquet, "ingest", *logs, "--year", "2025", "--store", "store")]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "store"


def tables(store: Path) -> list[str]:
    return sorted({part.parent.name for part in store.glob("*/*.parquet")})


def open_in_duckdb(store: Path) -> duckdb.DuckDBPyConnection:
    peer = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    peer.execute("SET TimeZone = 'UTC'")
    for table in tables(store):
        peer.read_parquet(str(store / table / "*.parquet")).create(table)
    return peer
