"""Random queries over logquet's tables, each with one right answer, in the SQL that logquet and DuckDB share.

Every value is built for a type, so that the query is valid. A LIMIT or a numbering always has a total order.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

Type = Literal["int", "real", "text", "time", "span", "bool"]
T = TypeVar("T")
Maker = Callable[[], str]

TABLES: dict[str, dict[Type, list[str]]] = {
    "events": {
        "int": ["line", "pid", "byte_offset"],
        "real": ["duration_s"],
        "text": ["run", "level", "pod", "node", "format", "attrs['code']", "attrs['job']"],
        "time": ["ts"],
        "bool": ["ts_inferred"],
    },
    "intervals": {
        "int": ["line"],
        "real": ["duration_s"],
        "text": ["run", "level", "pod", "node", "kind", "attrs['status']"],
        "time": ["start_ts", "end_ts"],
        "bool": ["ts_inferred"],
    },
    "test_results": {
        "int": ["line", "attempt"],
        "real": ["duration_s"],
        "text": ["run", "status", "framework", "failure_location"],
        "time": ["start_ts", "end_ts"],
    },
    "runs": {"int": ["pr"], "text": ["run", "result", "job"], "time": ["start_ts", "end_ts"]},
}
WORDS = [
    "error",
    "info",
    "warning",
    "failed",
    "passed",
    "failure",
    "success",
    "worker-a",
    "klog",
    "operator",
    "500",
    "x",
    "",
]
TIMES = [
    "2025-06-09 10:30:00",
    "2025-06-10 10:34:00",
    "2025-06-10 23:30:00",
    "2025-06-11 00:00:00",
    "2025-06-11 10:40:00",
]
SPANS = ["'5 seconds'", "'90 seconds'", "1 MINUTE", "'1 hour'", "'24 hours'", "1 DAY", "'36 hours'", "2 DAY"]
ZONES = ["America/Denver", "Asia/Kolkata", "Europe/Prague", "UTC"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
SETS = ["UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"]
# Not "real": two sums in another order may differ in their last bit, and then group or join differently.
KEY_TYPES: list[Type] = ["int", "int", "text", "text", "text", "time", "span", "bool"]


@dataclass(frozen=True)
class Column:
    sql: str
    type: Type


Scope = list[Column]


@dataclass(frozen=True)
class Statement:
    sql: str
    # Whether the order of its rows is part of its answer.
    is_ordered: bool = False


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.aliases = 0

    def statement(self) -> Statement:
        """A query of numbers, text and booleans, which both programs print alike."""
        if self.chance(0.08):
            return Statement(self.using())
        types: list[Type] = [self.pick([*KEY_TYPES, "real"]) for _ in range(self.random.randint(1, 3))]
        shown = {"time": "epoch({} - TIMESTAMPTZ '2025-06-10')", "span": "epoch({})"}
        columns = ", ".join(shown.get(kind, "{}").format(f"c{n}") + f" AS v{n}" for n, kind in enumerate(types))
        if "real" in types or self.chance(0.5):
            return Statement(f"SELECT {columns} FROM ({self.query(types, [], 2)}) q")
        rows = self.over_sorted_rows(types) if self.chance(0.5) else self.query(types, [], 2)
        order = ", ".join(f"c{n}{self.direction()}" for n in range(len(types)))
        return Statement(f"SELECT {columns} FROM ({rows}) q ORDER BY {order}", is_ordered=True)

    def over_sorted_rows(self, types: list[Type]) -> str:
        """Values made of sorted rows, from which a planner may wrongly conclude that they need no sort."""

        def sorted_rows() -> tuple[str, Scope]:
            alias = self.alias()
            kinds: list[Type] = [*types, "int"]
            order = ", ".join(f"c{n}{self.direction()}" for n in range(len(kinds)))
            sql = f"(SELECT * FROM ({self.select(kinds, [], 0)}) s ORDER BY {order} LIMIT 40) {alias}"
            return sql, [Column(f"{alias}.c{n}", kind) for n, kind in enumerate(kinds)]

        source, scope = sorted_rows()
        if self.chance(0.4):
            right, columns = sorted_rows()
            source += f" {self.pick(JOINS)} {right} ON {self.link(columns, scope)}"
            scope += columns
        values = [self.window(kind, scope) if self.chance(0.2) else self.value(kind, scope, 0, 1) for kind in types]
        return f"SELECT {', '.join(f'{value} AS c{n}' for n, value in enumerate(values))} FROM {source}"

    def pick(self, choices: list[T]) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *makers: Maker) -> str:
        return self.random.choice(makers)()

    def alias(self) -> str:
        self.aliases += 1
        return f"{self.pick(list('atz'))}{self.aliases}"

    def query(self, types: list[Type], outer: Scope, depth: int) -> str:
        """A query whose columns c0, c1, ... are of these types. It may refer to the columns in `outer`."""
        is_exact = "real" not in types
        roll = self.random.random()
        if roll < 0.12 and depth > 0 and is_exact:
            left, right = (self.query(types, outer, depth - 1) for _ in range(2))
            sql = f"({left}) {self.pick(SETS)} ({right})"
        elif roll < 0.14 and depth > 0 and not outer and is_exact:
            return self.recursive(types)
        elif roll < 0.22 and depth > 0 and is_exact:
            sql = self.over_rows(types, outer, depth)
        else:
            sql = self.select(types, outer, depth)
        if is_exact and self.chance(0.2):
            order = ", ".join(f"c{n}{self.direction()}" for n in range(len(types)))
            sql += f" ORDER BY {order} LIMIT {self.pick([1, 1, 3, 20])}{self.pick(['', '', ' OFFSET 2'])}"
        return sql

    def direction(self) -> str:
        return self.pick(["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])

    def select(self, types: list[Type], outer: Scope, depth: int) -> str:
        source, scope = self.source(depth, may_join=not outer or self.chance(0.2))
        conditions = [self.value("bool", scope, depth) for _ in range(self.pick([0, 0, 0, 1, 1, 2]))]
        if outer:
            conditions += [self.link(scope, outer) for _ in range(self.pick([1, 1, 1, 2]))]
        if conditions:
            source += f" WHERE {' AND '.join(conditions)}"
        roll = self.random.random()
        if roll < 0.25:
            is_key = [kind != "real" and self.chance(0.5) for kind in types]
            values = [
                self.key(kind, scope) if key else self.aggregate(kind, scope)
                for kind, key in zip(types, is_key, strict=True)
            ]
            if any(is_key):
                source += f" GROUP BY {', '.join(str(n + 1) for n, key in enumerate(is_key) if key)}"
            if self.chance(0.25):
                source += f" HAVING count(*) {self.pick(COMPARISONS)} {self.pick([0, 1, 3])}"
        elif roll < 0.4:
            values = [self.window(kind, scope) if self.chance(0.7) else self.leaf(kind, scope) for kind in types]
        else:
            visible = scope + outer if self.chance(0.2) else scope
            values = [self.value(kind, visible, depth) for kind in types]
        distinct = "DISTINCT " if "real" not in types and self.chance(0.12) else ""
        return f"SELECT {distinct}{', '.join(f'{value} AS c{n}' for n, value in enumerate(values))} FROM {source}"

    def over_rows(self, types: list[Type], outer: Scope, depth: int) -> str:
        """A step on the rows of a query. Rows that its order does not tell apart are equal."""
        rows, name = self.query(types, outer, depth - 1), self.alias()
        names = [f"c{n}" for n in range(len(types))]
        columns, rest = ", ".join(names), "".join(f", {column}" for column in names[1:])
        order = "ORDER BY " + ", ".join(column + self.direction() for column in names)
        call = self.pick(["lag(c0)", "lead(c0, 2)", "nth_value(c0, 2)", "min(c0)", "max(c0)"])
        frame = self.pick(
            ["", "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"]
        )
        partition = self.pick(["", f"PARTITION BY {names[-1]} "])
        return self.pick([
            f"SELECT {call} OVER ({partition}{order} {frame}) AS c0{rest} FROM ({rows}) {name}",
            f"SELECT {columns} FROM ({rows}) {name} QUALIFY row_number() OVER ({partition}{order}) <= 2",
            f"SELECT * FROM (SELECT DISTINCT ON (c0) {columns} FROM ({rows}) {name} {order}) s",
            f"SELECT * FROM (WITH {name} AS ({rows}) SELECT {columns} FROM {name} WHERE c0 IN (SELECT c0 FROM {name})) s",
        ])  # fmt: skip

    def recursive(self, types: list[Type]) -> str:
        name, names = self.alias(), ", ".join(f"c{n}" for n in range(len(types)))
        order = ", ".join(f"c{n}{self.direction()}" for n in range(len(types)))
        rows = f"(SELECT * FROM ({self.select(types, [], 0)}) s ORDER BY {order} LIMIT 2)"
        step = f"SELECT n + 1, {', '.join(f'r.c{n}' for n in range(len(types)))} FROM {name}, {rows} r WHERE n < 3"
        return f"WITH RECURSIVE {name} AS (SELECT 0 AS n, * FROM {rows} r UNION ALL {step}) SELECT {names} FROM {name}"

    def source(self, depth: int, may_join: bool) -> tuple[str, Scope]:
        sql, scope = self.table(depth, is_small=False)
        for _ in range(self.pick([0, 0, 0, 1, 1, 2]) if may_join and depth > 0 else 0):
            if self.chance(0.08):
                alias = self.alias()
                rows = f"SELECT * FROM ({self.query(['int', 'text'], scope, 0)}) s ORDER BY c0, c1 LIMIT 2"
                sql += f" {self.pick(JOINS[:2])} LATERAL ({rows}) {alias} ON true"
                scope = [*scope, Column(f"{alias}.c0", "int"), Column(f"{alias}.c1", "text")]
                continue
            right, columns = self.table(depth, is_small=True)
            condition = self.link(columns, scope)
            if self.chance(0.4):
                condition += f" {self.pick(['AND', 'AND', 'OR'])} {self.value('bool', scope + columns, 0)}"
            join = self.pick([*JOINS, *JOINS, "SEMI JOIN", "ANTI JOIN"])
            sql += f" {join} {right} ON {condition}"
            scope = scope + columns if join in JOINS else scope
        return sql, scope

    def table(self, depth: int, is_small: bool) -> tuple[str, Scope]:
        alias = self.alias()
        if depth > 0 and self.chance(0.2):
            types: list[Type] = ["int", "text", self.pick(KEY_TYPES)]
            sql = f"SELECT * FROM ({self.query(types, [], depth - 1)}) s ORDER BY c0, c1, c2 LIMIT 40"
            return f"({sql}) {alias}", [Column(f"{alias}.c{n}", kind) for n, kind in enumerate(types)]
        name = self.pick(list(TABLES))
        scope = [Column(f"{alias}.{column}", kind) for kind, columns in TABLES[name].items() for column in columns]
        if name in ("events", "intervals") and (is_small or self.chance(0.5)):
            name = f"(SELECT * FROM {name} WHERE byte_offset % 23 = {self.random.randrange(23)})"
        return f"{name} {alias}", scope

    def using(self) -> str:
        """Joins with USING or NATURAL, and their merged columns in each place where a name can stand."""
        keys = self.pick([["run"], ["run", "line"], ["line"]])
        aliases = [self.alias() for _ in range(self.pick([2, 2, 3]))]
        source = ""
        for number, alias in enumerate(aliases):
            table = self.pick(["events", "intervals", "test_results"])
            rows = f"(SELECT duration_s AS d{number}, {', '.join(keys)} FROM {table} WHERE line % 13 = {self.pick([1, 2, 3])}"
            rows += f" AND run <> 'e2e-upgrade/10{self.pick([1, 2, 3])}' ORDER BY ALL LIMIT 12) {alias}"
            if number == 0:
                source = rows
            elif self.chance(0.2):
                source += f" NATURAL {self.pick(JOINS)} {rows}"
            else:
                source += f" {self.pick(JOINS)} {rows} USING ({', '.join(keys)})"
        key, alias = self.pick(keys), self.pick(aliases)
        return self.pick([
            f"SELECT * FROM {source}",
            f"SELECT {alias}.* FROM {source}",
            f"SELECT {key}, {alias}.{key} AS own FROM {source} WHERE {key} IS NOT NULL ORDER BY {key}",
            f"SELECT {key}, count({alias}.{key}) AS n FROM {source} GROUP BY {key}",
            f"SELECT d0, count(*) OVER (PARTITION BY {key}) AS n FROM {source} ORDER BY {key}",
            f"SELECT d1 FROM {source} WHERE EXISTS (SELECT 1 FROM (SELECT {key} AS k FROM test_results) t WHERE k = {key})",
        ])  # fmt: skip

    def columns(self, kind: Type, scope: Scope) -> list[str]:
        return [column.sql for column in scope if column.type == kind]

    def link(self, inner: Scope, outer: Scope) -> str:
        """A condition that ties two tables together."""
        kinds: list[Type] = ["text", "text", "text", "int", "time"]
        kind = self.pick([kind for kind in kinds if self.columns(kind, inner) and self.columns(kind, outer)])
        left, candidates = self.pick(self.columns(kind, inner)), self.columns(kind, outer)
        if self.chance(0.5):
            # Columns that both sides have are the ones that match.
            shared = {name.split(".")[1] for name in candidates}
            left = self.pick([name for name in self.columns(kind, inner) if name.split(".")[1] in shared] or [left])
        namesakes = [name for name in candidates if name.split(".")[1] == left.split(".")[1]]
        right = self.pick(namesakes or candidates)
        if kind == "time" and self.chance(0.7):
            return f"{left} BETWEEN {right} - INTERVAL {self.pick(SPANS[:4])} AND {self.pick(candidates)}"
        operator = self.pick(["="] * 6 + ["<", ">=", "<>", "IS NOT DISTINCT FROM"])
        return f"({left} {operator} {right})"

    def literal(self, kind: Type) -> str:
        if self.chance(0.06):
            names = {"int": "BIGINT", "real": "DOUBLE", "text": "VARCHAR", "time": "TIMESTAMPTZ", "span": "INTERVAL"}
            return f"CAST(NULL AS {names.get(kind, 'BOOLEAN')})"
        return {
            "int": str(self.pick([0, 1, 1, 2, 3, 5, 7, 12, 100, 1000])),
            "real": f"{self.pick([0.0, 0.5, 1.5, 2.5, 52.0, 600.25])}::DOUBLE",
            "text": f"'{self.pick(WORDS)}'",
            "time": f"TIMESTAMPTZ '{self.pick(TIMES)}'",
            "span": f"INTERVAL {self.pick(SPANS)}",
            "bool": self.pick(["true", "false"]),
        }[kind]

    def leaf(self, kind: Type, scope: Scope) -> str:
        if self.columns(kind, scope) and self.chance(0.85):
            return self.pick(self.columns(kind, scope))
        return self.literal(kind)

    def key(self, kind: Type, scope: Scope) -> str:
        """A value that depends on some column, since a constant cannot be a key."""
        while True:
            value = self.value(kind, scope, 0)
            if any(column.sql in value for column in scope):
                return value

    def value(self, kind: Type, scope: Scope, depth: int, size: int = 2) -> str:
        """`depth` bounds the subqueries within it, and `size` the operators."""
        if size == 0 or (kind != "bool" and self.chance(0.4)):
            return self.leaf(kind, scope)

        def of(wanted: Type) -> str:
            return self.value(wanted, scope, depth, size - 1)

        if depth > 0 and self.chance(0.25 if kind == "bool" else 0.12):
            return self.subquery(kind, scope, depth - 1)
        if self.chance(0.15):
            # DuckDB's greatest of 1 day and 36 hours is 1 day, although its `>` and its `max` say otherwise.
            extremes = ["coalesce", "nullif"] if kind == "span" else ["greatest", "least"]
            return self.one_of(
                lambda: f"coalesce({of(kind)}, {of(kind)})",
                lambda: f"nullif({of(kind)}, {of(kind)})",
                lambda: f"{self.pick(extremes)}({of(kind)}, {of(kind)})",
                lambda: f"CASE WHEN {of('bool')} THEN {of(kind)} ELSE {of(kind)} END",
                lambda: f"CASE {of('text')} WHEN {self.literal('text')} THEN {of(kind)} END",
            )
        if kind == "bool":
            return self.condition(of, scope)
        return self.one_of(*self.operations(of)[kind])

    def operations(self, of: Callable[[Type], str]) -> dict[Type, list[Maker]]:
        pick = self.pick
        return {
            "int": [
                lambda: f"({of('int')} {pick(['+', '-'])} {of('int')})",
                lambda: f"({of('int')} {pick(['%', '//', '*'])} {pick([1, 2, 7])})",
                lambda: f"(- {of('int')})",
                lambda: f"length({of('text')})",
                lambda: f"CAST({of('real')} AS BIGINT)",
                lambda: f"CAST({of('int')} * 0.5 AS BIGINT)",
                lambda: f"CAST(CAST({of('int')} / 4 AS {pick(['FLOAT', 'DECIMAL(18, 2)'])}) AS BIGINT)",
                lambda: f"CAST(try_cast({of('int')} AS {pick(['TINYINT', 'SMALLINT'])}) AS BIGINT)",
                lambda: f"try_cast({of('text')} AS BIGINT)",
                lambda: f"CAST(extract({pick(['hour', 'day', 'minute', 'dow', 'year'])} FROM {of('time')}) AS BIGINT)",
                lambda: f"CAST(extract(hour FROM {of('time')} AT TIME ZONE '{pick(ZONES)}') AS BIGINT)",
            ],
            "real": [
                lambda: f"({of('int')} / {pick([2, 4, 8])})",
                lambda: f"({of('real')} {pick(['+', '-'])} {of('int')})",
                lambda: f"{pick(['abs', 'floor', 'ceil'])}({of('real')})",
                lambda: f"epoch({of('span')})",
            ],
            "text": [
                lambda: f"{pick(['upper', 'lower', 'trim'])}({of('text')})",
                lambda: f"({of('text')} || {of('text')})",
                lambda: f"substr({of('text')}, {pick([1, 2])}, {pick([1, 3])})",
                lambda: f"CAST({of('int')} AS VARCHAR)",
                lambda: f"strftime({of('time')} AT TIME ZONE '{pick(ZONES)}', '%d %H:%M')",
            ],
            "time": [
                lambda: f"({of('time')} {pick(['+', '-'])} {self.literal('span')})",
                lambda: f"date_trunc('{pick(['minute', 'hour', 'day'])}', {of('time')})",
                lambda: f"CAST(CAST({of('time')} AS DATE) AS TIMESTAMPTZ)",
                lambda: f"(CAST({of('time')} AS TIMESTAMP) AT TIME ZONE '{pick(ZONES)}')",
            ],
            "span": [
                lambda: f"({of('time')} - {of('time')})",
                lambda: f"({of('span')} + {self.literal('span')})",
            ],
        }

    def condition(self, of: Callable[[Type], str], scope: Scope) -> str:
        kind = self.pick([*KEY_TYPES, "real"])
        subject = self.leaf(kind, scope)
        negation = self.pick(["", "NOT "])

        def in_list() -> str:
            items = ", ".join(self.literal(kind) for _ in range(self.random.randint(1, 6)))
            return f"{subject} {self.pick(['', 'NOT '])}IN ({items})"

        def bound() -> str:
            return f"{subject} {self.pick(COMPARISONS)} {self.literal(kind)}"

        return "({})".format(
            self.one_of(
                lambda: f"{of(kind)} {self.pick(COMPARISONS)} {of(kind)}",
                lambda: f"{of(kind)} {self.pick(COMPARISONS)} {self.literal(kind)}",
                lambda: f"{of('bool')} {self.pick(['AND', 'OR'])} {of('bool')}",
                lambda: f"NOT {of('bool')}",
                lambda: f"{of(kind)} IS {negation}NULL",
                lambda: f"{of('bool')} IS {negation}{self.pick(['TRUE', 'FALSE'])}",
                lambda: f"{of(kind)} IS {negation}DISTINCT FROM {of(kind)}",
                lambda: f"{of(kind)} {negation}BETWEEN {self.literal(kind)} AND {of(kind)}",
                lambda: (
                    f"{of('text')} {negation}{self.pick(['LIKE', 'ILIKE'])} '{self.pick(['%', 'e%', '%r_', 'info'])}'"
                ),
                in_list,
                lambda: f"{negation}({in_list()} {self.pick(['AND', 'OR'])} {in_list()})",
                lambda: f"{negation}({bound()} {self.pick(['AND', 'OR'])} {bound()})",
                lambda: f"try_cast({of('int')} AS TINYINT) {self.pick(COMPARISONS)} 3",
                lambda: f"CAST({of('time')} AS DATE) {self.pick(COMPARISONS)} DATE '2025-06-10'",
                lambda: f"{of('time')}::TIMESTAMP::TIME {self.pick(COMPARISONS)} TIME '{self.pick(TIMES)[11:]}'",
            )
        )

    def subquery(self, kind: Type, scope: Scope, depth: int) -> str:
        outer = scope if self.chance(0.65) else []
        if kind == "bool":
            compared = self.pick(KEY_TYPES)
            subject, rows = self.value(compared, scope, 0, 1), self.query([compared], outer, depth)
            return self.pick([
                f"({self.pick(['', 'NOT '])}EXISTS ({rows}))",
                f"({subject} {self.pick(['', 'NOT '])}IN ({rows}))",
                f"({subject} {self.pick(COMPARISONS)} {self.pick(['ANY', 'ALL'])} ({rows}))",
            ])  # fmt: skip
        source, columns = self.source(depth, may_join=False)
        conditions = [self.link(columns, outer)] if outer else []
        conditions += [self.value("bool", columns, depth, 1)] if self.chance(0.5) else []
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        if self.chance(0.7):
            return f"(SELECT {self.aggregate(kind, columns)} FROM {source}{where})"
        return f"(SELECT {self.value(kind, columns, 0, 1)} AS c0 FROM {source}{where} ORDER BY c0{self.direction()} LIMIT 1)"

    def aggregate(self, kind: Type, scope: Scope, over: str = "") -> str:
        choices = {
            "int": ["count(*)", "count(*)", "count({any})", "sum({own})", "count(DISTINCT {any})"],
            "real": ["avg({int})"],
            "bool": ["bool_or({own})", "bool_and({own})"],
        }.get(kind, [])
        call = self.pick([*choices, "min({own})", "max({own})"])
        call = call.format(
            any=self.key(self.pick(KEY_TYPES), scope), own=self.key(kind, scope), int=self.key("int", scope)
        )
        if self.chance(0.15):
            call += f" FILTER (WHERE {self.key('bool', scope)})"
        return f"CAST({call}{over} AS BIGINT)" if kind == "int" else call + over

    def window(self, kind: Type, scope: Scope) -> str:
        partition = f"PARTITION BY {self.key(self.pick(KEY_TYPES), scope)} " if self.chance(0.6) else ""
        ordered = self.pick(KEY_TYPES)
        order = f"ORDER BY {self.key(ordered, scope)}{self.direction()}"
        if kind == "int" and self.chance(0.3):
            return f"CAST({self.pick(['rank', 'dense_rank'])}() OVER ({partition}{order}) AS BIGINT)"
        if kind != "real" and self.chance(0.2):
            # Rows that the order does not tell apart have the same value.
            value = self.key(kind, scope)
            function = self.pick(["first_value", "last_value"])
            return f"{function}({value}) OVER ({partition}ORDER BY {value}{self.direction()})"
        frames = ["", order, f"{order} RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
        frames.append(f"{order} GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING")
        if ordered in ("int", "time"):
            offset = "3" if ordered == "int" else f"INTERVAL {self.pick(SPANS)}"
            frames += [
                f"{order} RANGE BETWEEN {offset} PRECEDING AND {end}" for end in ("CURRENT ROW", f"{offset} FOLLOWING")
            ]
        return self.aggregate(kind, scope, f" OVER ({partition}{self.pick(frames)})")
