"""Inputs for the classic jobs: word count, deduplication, the factory join and adjacency lists.

The data avoids every case that a peer would read differently from mapline: it is valid UTF-8, only prose has blank
lines, words are delimited by spaces alone, no edge is repeated, and each id has at most one address.
"""

import gzip
import re
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from generators.columns import (
    DISTRICTS,
    Integers,
    LineBatches,
    create_vocabulary,
    create_word_pairs,
    format_integers,
    get_words,
    iter_row_indices,
    join_fields,
    sample_uniform_ids,
    scale_count,
)

GCIDE_PATH = Path("/usr/share/dictd/gcide.dict.dz")
TOKEN_COUNT = 16e6


def join_words_into_lines(words: pl.Series, words_per_line: int, separator: str) -> pl.Series:
    frame = pl.DataFrame({"word": words, "line": np.arange(len(words)) // words_per_line})
    return frame.group_by("line", maintain_order=True).agg(pl.col("word").str.join(separator))["word"]


def generate_prose(rng: Generator, scale: float) -> LineBatches:
    """The GCIDE dictionary, rotated to start at a random line and repeated up to 400 MB."""
    if not GCIDE_PATH.exists():
        raise SystemExit(f"error: {GCIDE_PATH} is missing; on Debian or Ubuntu: apt install dict-gcide")
    text = gzip.decompress(GCIDE_PATH.read_bytes())
    lines = pl.Series(re.sub(rb"[^\n -~]", b" ", text).decode().split("\n"))
    first_index = int(rng.integers(len(lines)))
    lines = pl.concat([lines[first_index:], lines[:first_index]])
    end_offsets = (lines.str.len_bytes() + 1).cum_sum()
    for remaining_bytes in range(scale_count(400e6, scale), 0, -len(text)):
        yield lines.filter(end_offsets <= min(remaining_bytes, len(text) + 1))


def generate_chinese(rng: Generator, scale: float) -> LineBatches:
    """Simplified Chinese words, sampled by their frequency in jieba's dictionary.

    No free corpus is large enough, and a repeated one would stay in the CPU caches.
    """
    dictionary_path = Path(str(distribution("jieba").locate_file("jieba/dict.txt")))
    entries = map(str.split, dictionary_path.read_text(encoding="utf-8").splitlines())
    simplified = {character for character in map(chr, range(0x4E00, 0xA000)) if character.encode("gb2312", "ignore")}
    frequencies = {word: int(count) for word, count, _ in entries if simplified.issuperset(word)}
    vocabulary = pl.Series(list(frequencies))
    probabilities = np.array(list(frequencies.values())) / sum(frequencies.values())
    punctuation = pl.Series(["，", "，", "，", "。", "、"] + [""] * 30)
    for word_indices in iter_row_indices(12e6, scale):
        words = vocabulary.gather(rng.choice(len(vocabulary), len(word_indices), p=probabilities))
        suffixes = get_words(punctuation, rng.integers(len(punctuation), size=len(word_indices)))
        yield join_words_into_lines(words + suffixes, words_per_line=40, separator="")


def generate_tokens(rng: Generator, scale: float) -> LineBatches:
    """Words that occur about twice each, which defeats a combiner."""
    vocabulary = create_vocabulary(rng, 3, 8)
    for ids in sample_uniform_ids(rng, scale, row_count=TOKEN_COUNT, id_count=8.1e6):
        yield join_words_into_lines(create_word_pairs(vocabulary, ids), words_per_line=10, separator=" ")


def generate_repeated_lines(rng: Generator, scale: float) -> LineBatches:
    vocabulary = create_vocabulary(rng, 8, 30)
    for ids in sample_uniform_ids(rng, scale, row_count=10e6, id_count=200e3):
        yield create_word_pairs(vocabulary, ids, " ")


def generate_mostly_distinct_lines(rng: Generator, scale: float) -> LineBatches:
    """80% of the lines are distinct, and they share six long prefixes."""
    vocabulary = create_vocabulary(rng, 4, 12)
    for ids in sample_uniform_ids(rng, scale, row_count=10e6, id_count=21.5e6):
        yield join_fields([get_words(DISTRICTS, ids), create_word_pairs(vocabulary, ids), format_integers(ids)], "\t")


def generate_factories(rng: Generator, scale: float) -> LineBatches:
    """`name<TAB>id`. 100 hot ids have a third of the rows, and one id in eleven has no address."""
    vocabulary = create_vocabulary(rng, 4, 10)
    hot_ids = rng.integers(scale_count(1e6, scale), size=100)
    for uniform_ids in sample_uniform_ids(rng, scale, row_count=10e6, id_count=1.1e6):
        row_count = len(uniform_ids)
        ids = np.where(rng.random(row_count) < 1 / 3, rng.choice(hot_ids, row_count), uniform_ids)
        names = create_word_pairs(vocabulary, rng.integers(1 << 32, size=row_count), " ")
        yield join_fields([names, format_integers(ids)], "\t")


def generate_addresses(rng: Generator, scale: float) -> LineBatches:
    ids = rng.permutation(scale_count(1e6, scale))
    yield join_fields([format_integers(ids), get_words(create_vocabulary(rng, 5, 14), ids)], "\t")


def format_adjacency_lists(names: pl.Series, sources: Integers, targets: Integers) -> pl.Series:
    """Returns `user:followed,followed,...` lines, without repeated edges and self-loops.

    `names` contain only letters and digits, which sort after `-`, so output lines `A-B` sort like the pairs (A, B).
    """
    edge_ids = np.sort(sources * len(names) + targets)
    distinct_edge_ids = edge_ids[np.diff(edge_ids, prepend=-1) > 0]
    sources, targets = np.divmod(distinct_edge_ids, len(names))
    edges = pl.DataFrame({"id": sources, "user": names.gather(sources), "followed": names.gather(targets)})
    line = pl.col("user").first() + ":" + pl.col("followed").str.join(",")
    return edges.filter(sources != targets).group_by("id", maintain_order=True).agg(line)["user"]


def generate_random_graph(rng: Generator, scale: float) -> LineBatches:
    """20 edges per user, 30% of them mutual. Each batch is one component, where five hubs follow 10% of the users."""
    vocabulary = create_vocabulary(rng, 1, 5)
    for user_ids in iter_row_indices(1e6, scale):
        user_count = len(user_ids)
        hub_sources = np.repeat(rng.integers(user_count, size=5), user_count // 10)
        sources = np.concatenate([rng.integers(user_count, size=user_count * 33 // 2), hub_sources])
        targets = rng.integers(user_count, size=len(sources))
        is_mutual = rng.random(len(sources)) < 0.175
        yield format_adjacency_lists(
            names=get_words(vocabulary, user_ids) + format_integers(user_ids),
            sources=np.concatenate([sources, targets[is_mutual]]),
            targets=np.concatenate([targets, sources[is_mutual]]),
        )


def generate_clustered_graph(rng: Generator, scale: float) -> LineBatches:
    """12 edges per user, 80% of them within a cluster of 100 users, so many pairs have several common targets."""
    vocabulary = create_vocabulary(rng, 1, 5)
    for user_ids in iter_row_indices(150e3, scale):
        user_count = len(user_ids)
        edge_count = user_count * 12
        sources = rng.integers(user_count, size=edge_count)
        cluster_targets = (sources // 100 * 100 + rng.integers(100, size=edge_count)) % user_count
        is_in_cluster = rng.random(edge_count) < 0.8
        targets = np.where(is_in_cluster, cluster_targets, rng.integers(user_count, size=edge_count))
        yield format_adjacency_lists(get_words(vocabulary, user_ids) + format_integers(user_ids), sources, targets)
