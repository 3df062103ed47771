"""Any damage gives a report, or an error that names the file."""

import contextlib
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, run

WHOLE = (ROOT / "tests" / "fixtures" / "format-1.trainpace").read_bytes()
ODD_VALUES = [None, -1, 0, 2**31, 2**63 - 1, -(2**63), 1e308, -1e308, float("inf"), 1e-320, "", "\x1b[2J", b"\xff\x00"]


def cut(path, choose):
    path.write_bytes(WHOLE[: choose.randrange(len(WHOLE))])


def flipped(path, choose):
    damaged = bytearray(WHOLE)
    for _ in range(choose.choice([1, 10, 200])):
        damaged[choose.randrange(len(damaged))] = choose.randrange(256)
    path.write_bytes(damaged)


def with_odd_values(path, choose):
    path.write_bytes(WHOLE)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        tables = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name != 'id'"
        for table, column in choose.sample(database.execute(tables).fetchall(), 3):
            change = f'UPDATE {table} SET "{column}" = ? WHERE id % ? = 0'
            database.execute(change, (choose.choice(ODD_VALUES), choose.choice([1, 2, 7])))


def fault_after(damage, seed):
    path = Path(f"{seed}.trainpace")
    damage(path, random.Random(seed))
    done = run([PROGRAM, "explain", path, "--format", ["json", "text", "html"][seed % 3]])
    path.unlink()
    is_clear = (done.returncode == 0 and done.stdout) or (done.returncode == 2 and path.name.encode() in done.stderr)
    return None if is_clear else (seed, done.returncode, done.stderr)


@pytest.mark.parametrize("damage", [cut, flipped, with_odd_values])
def test_damage(damage):
    with ThreadPoolExecutor(4) as pool:
        assert [fault for fault in pool.map(lambda seed: fault_after(damage, seed), range(200)) if fault] == []
