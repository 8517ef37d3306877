"""Results from other programs. Each row is printed as a JSON list, so that its field boundaries are unambiguous."""

import csv
import io
import json
import re
import sys
from collections import Counter
from collections.abc import Iterable


def print_rows(rows: Iterable[Iterable[object]]) -> None:
    for row in rows:
        # mapline reads every line end within a field as LF.
        print(json.dumps(["" if field is None else re.sub("\r\n?", "\n", str(field)) for field in row]))


def read_csv(delimiter: str) -> None:
    text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", newline="")
    for row in csv.reader(text, delimiter=delimiter, strict=True):
        print(json.dumps(row))


def quote_all_fields() -> None:
    rows = csv.reader(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", newline=""), strict=True)
    with io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="") as output:
        csv.writer(output, quoting=csv.QUOTE_ALL).writerows(rows)


def read_plain(delimiter: str) -> None:
    print_rows(line.decode().removesuffix("\n").split(delimiter) for line in sys.stdin.buffer)


def query_duckdb(query: str, header: str = "") -> None:
    import duckdb

    result = duckdb.execute(query)
    names = [[column[0] for column in result.description]] if header else []
    print_rows([*names, *result.fetchall()])


def count_jieba_words(path: str, *dictionaries: str) -> None:
    """Counts the words that have a Han character."""
    import jieba

    for dictionary in dictionaries:
        jieba.load_userdict(dictionary)
    with open(path, encoding="utf-8") as text:
        counts = Counter(word for line in text for word in jieba.cut(line) if re.search("[\u4e00-\u9fff]", word))
    sys.stdout.buffer.writelines(f"{word}\t{count}\n".encode() for word, count in sorted(counts.items()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
