"""A Chinese word count with Python's jieba, in one process per core."""

import multiprocessing
import os
from collections import Counter
from pathlib import Path

import jieba

from peers import PreparedQuery, QueryRequest

CHUNK_CHARACTER_COUNT = 1 << 18


def count_words(text: str) -> Counter[str]:
    return Counter(jieba.cut(text))


def write_word_counts(request: QueryRequest) -> None:
    total_counts: Counter[str] = Counter()
    core_count = len(os.sched_getaffinity(0))
    with (
        open(request.input_path, encoding="utf-8") as file,
        multiprocessing.get_context("fork").Pool(core_count) as pool,
    ):
        chunks = iter(lambda: "".join(file.readlines(CHUNK_CHARACTER_COUNT)), "")
        for counts in pool.imap_unordered(count_words, chunks):
            total_counts.update(counts)
    rows = (f"{word}\t{total_counts[word]}\n" for word in sorted(total_counts) if word.isalnum())
    Path(request.output_path).write_text("".join(rows), encoding="utf-8")


def prepare_query(request: QueryRequest) -> PreparedQuery:
    # The forked workers inherit the dictionary, so loading it is not timed.
    jieba.initialize()
    return lambda: write_word_counts(request)
