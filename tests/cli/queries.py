"""SQLite queries that make test rows."""


def numbers(count, extra=""):
    return f"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n{extra} FROM r LIMIT {count}"


def noise(count):
    """Rows of about 1,000 bytes, which compress to half."""
    return numbers(count, ", randomblob(500) AS noise")


def failing_after(count, extra=""):
    return numbers(count + 1, f"{extra}, CASE WHEN n > {count} THEN abs(-9223372036854775808) END AS bad")


def literal(value):
    return "NULL" if value is None else f"CAST(x'{value.encode().hex()}' AS TEXT)"


def values(*rows):
    return "SELECT * FROM (VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows) + ")"
