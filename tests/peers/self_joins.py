"""Random joins of a few rows with themselves. Many of their keys are NULL, and all sides have the same column names."""

import random

from queries import JOINS, Statement

# Each has the texts `job` and `result`, and the number `pr`.
TABLES = [
    "runs",
    "(SELECT attrs['job'] AS job, level AS result, nullif(line % 4, 0) AS pr FROM events WHERE run = 'requests.log' AND line < 8)",
    "(SELECT attrs['job'] AS job, level AS result, nullif(line % 3, 0) AS pr FROM events WHERE line = 3 GROUP BY 1, 2, 3)",
    "(SELECT * FROM (VALUES ('x', 'x', 1), ('y', NULL, 1), (NULL, 'x', 2), (NULL, NULL, NULL)) v(job, result, pr))",
]
COLUMNS = ["job", "result", "pr"]
OPERATORS = ["=", "=", "IS NOT DISTINCT FROM", "IS NOT DISTINCT FROM", "IS DISTINCT FROM", "<=", "<>"]


def statement(seed: int) -> Statement:
    chance = random.Random(seed)
    pick = chance.choice

    def comparison(earlier: list[str], alias: str) -> str:
        column = pick(COLUMNS)
        if chance.random() < 0.2:
            return f"({pick([*earlier, alias])}.{column} IS {pick(['', 'NOT '])}NULL)"
        return f"({pick(earlier)}.{column} {pick(OPERATORS)} {alias}.{column})"

    def condition(earlier: list[str], alias: str) -> str:
        return pick([" AND ", " AND ", " OR "]).join(comparison(earlier, alias) for _ in range(pick([1, 1, 2])))

    aliases, source = ["t0"], f"{pick(TABLES)} t0"
    for alias in ["t1", "t2", "t3"][: pick([1, 2, 2, 3])]:
        join = pick([*JOINS, "JOIN", "JOIN", "CROSS JOIN"])
        source += f" {join} {pick(TABLES)} {alias}" + ("" if "CROSS" in join else f" ON {condition(aliases, alias)}")
        aliases.append(alias)
    exists = f"{pick(['', 'NOT '])}EXISTS (SELECT 1 FROM {pick(TABLES)} e WHERE {condition(aliases, 'e')})"
    source += f" WHERE {pick(['true', condition(aliases, pick(aliases)), condition(aliases, pick(aliases)), exists])}"

    def value() -> str:
        alias = pick(aliases)
        return pick([*(f"{alias}.{column}" for column in COLUMNS), f"{alias}.pr", f"CAST({alias}.pr AS BOOLEAN)"])

    keys = f"{value()} AS v0, {value()} AS v1"
    rows = pick([
        f"SELECT {keys} FROM {source}",
        f"SELECT DISTINCT {keys} FROM {source}",
        f"SELECT {keys}, count({value()}) AS n FROM {source} GROUP BY 1, 2",
    ])  # fmt: skip
    if chance.random() < 0.4:
        return Statement(rows)
    order = ", ".join(f"{key} {pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}" for key in ["v0", "v1"])
    return Statement(f"{rows} ORDER BY {order}{pick(['', ' LIMIT 3'])}", is_ordered=True)
