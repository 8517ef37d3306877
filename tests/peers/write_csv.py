"""`write_csv.py SEED DELIMITER` writes two random tables with Python's csv, and each job's expected output."""

import csv
import random
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import redirect_stdout
from decimal import Decimal

from oracles import print_rows

seed, delimiter = int(sys.argv[1]), sys.argv[2]
rng = random.Random(seed)
HEADER = ["id", "shop", "note", "price"]
# Within a field, these look like the end of a field, a row or a quote, or like a blank line, a comment or the header.
PIECES = ["a", "Ltd", "北京", " ", '12" pipe', "\\", *',;|\t""#\n', "\r\n", '"\r', "\n\n", "\n#", '",1\n2,"']
PIECES.append(f"\n{delimiter.join(HEADER)}\n")


def generate_text() -> str:
    """One in 500 is longer than a small block."""
    text = "".join(rng.choices(PIECES, k=2000 if rng.random() < 0.002 else rng.randrange(5)))
    # Python keeps the padding of an unquoted field, and mapline does not.
    return text if "\n" in text else text.strip(" \t")


def write_table(name: str, header: list[str], rows: list[list[str]]) -> list[list[str]]:
    """Returns the rows as Python reads them back, with every line end as LF."""
    with open(name, "w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        # Excel's dialect quotes only where it must, and that of Unix everywhere.
        dialect, end = rng.choice(["excel", "unix"]), rng.choice(["\n", "\r\n"])
        csv.writer(file, dialect, delimiter=delimiter, lineterminator=end).writerows([header, *rows])
    with open(name, encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter=delimiter))[1:]


def write_expected(name: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    with open(f"{name}.json", "w") as file, redirect_stdout(file):
        print_rows([header, *rows])


def compute_aggregates(group: list[list[str]]) -> list[object]:
    total = sum((Decimal(price) for *_, price in group), Decimal())
    return [len(group), f"{total.normalize():f}", len({note for _, _, note, _ in group} - {""})]


names = sorted({name for _ in range(300) if len(name := generate_text()) < 100})
prices = (f"{rng.randrange(-9999, 9999) / 100:.2f}" for _ in range(20_000))
sales = write_table(
    "sales", HEADER, [[str(n), rng.choice(names), generate_text(), price] for n, price in enumerate(prices)]
)
shops = write_table("shops", ["owner", "shop"], [[f"x{generate_text()}", name] for name in rng.choices(names, k=200)])

groups, owners = defaultdict(list), defaultdict(list)
for sale in sales:
    groups[sale[1]].append(sale)
for owner, shop in shops:
    owners[shop].append(owner)

totals = ([shop, *compute_aggregates(group)] for shop, group in groups.items())
write_expected("aggregate", ["shop", "count", "sum_price", "distinct_note"], totals)
joined = ([shop, n, note, price, owner] for n, shop, note, price in sales if shop for owner in owners[shop])
write_expected("join", ["shop", "id", "note", "price", "owner"], joined)
write_expected("sort", HEADER, sorted(sales, key=lambda sale: (-Decimal(sale[3]), int(sale[0]))))
