//! Seeded inputs, with the key distributions that are the worst cases of the shuffle.

use fastrand::Rng;

use crate::oracle::{Bytes, Table};

/// Bytes on the boundaries of record escaping, ASCII and UTF-8. None is white space or a delimiter.
const EDGE_CASE_BYTES: &[u8] = b"\0\x01\x08\x0e\x0f\x10\x11!@IPab\x7f\x80\xc3\xfe\xff";
/// Lengths around the sizes of machine words and SIMD vectors, and the limit of a short record header.
const BOUNDARY_LENGTHS: [usize; 18] = [1, 6, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 254, 255, 256, 257];

pub fn generate_bytes(rng: &mut Rng, len: usize) -> Bytes {
    (0..len).map(|_| EDGE_CASE_BYTES[rng.usize(..EDGE_CASE_BYTES.len())]).collect()
}

fn format_numbered_key(prefix: &str, number: usize) -> Bytes {
    format!("{prefix}{number:07}").into()
}

/// A key that differs from others of its length only in its last two bytes.
fn generate_key_of_length(rng: &mut Rng, len: usize) -> Bytes {
    [vec![b'k'; len.saturating_sub(2)], generate_bytes(rng, len.min(2))].concat()
}

/// Returns the name and the keys of each distribution.
pub fn generate_key_distributions(rng: &mut Rng) -> Vec<(&'static str, Vec<Bytes>)> {
    let mut generate =
        |name, count, key: &dyn Fn(&mut Rng, usize) -> Bytes| (name, (0..count).map(|index| key(rng, index)).collect());
    vec![
        generate("edge-case bytes", 60_000, &|rng, index| generate_bytes(rng, 1 + index % 9)),
        generate("edge lengths", 12_000, &|rng, index| {
            generate_key_of_length(rng, BOUNDARY_LENGTHS[index % BOUNDARY_LENGTHS.len()])
        }),
        generate("page lengths", 300, &|rng, index| generate_key_of_length(rng, 4094 + index % 5)),
        generate("huge keys", 5000, &|rng, index| {
            generate_key_of_length(rng, if index % 2000 == 7 { 400_000 } else { 5 })
        }),
        generate("long prefix", 4000, &|rng, _| format_numbered_key(&"prefix/".repeat(40), rng.usize(..3000))),
        generate("groups of long keys, and short outliers", 400, &|rng, index| {
            let prefix = vec![b'k' + (index % 3) as u8; [5000, 5000, 3000, 2][rng.usize(..4)]];
            [prefix, generate_bytes(rng, index % 7), vec![b'z'; index % 2 * 900]].concat()
        }),
        generate("every key a prefix of the longer ones", 2000, &|rng, _| vec![b'a'; rng.usize(1..1200)]),
        generate("runs of NULs", 3000, &|rng, _| vec![0; rng.usize(1..500)]),
        generate("nested prefixes, and a few outliers", 60_000, &|rng, _| {
            let [city, shop] = [(); 2].map(|()| rng.char('a'..='c'));
            let mut key =
                format_numbered_key(&format!("country/{city}-city/street/{shop}-shop/order/"), rng.usize(..40_000));
            // These are too rare to be sampled, and lack the common prefix of the sampled keys.
            match (rng.usize(..key.len()), rng.usize(..400)) {
                (index, 0) => key.truncate(index + 1),
                (index, 1) => key[index] = generate_bytes(rng, 1)[0],
                _ => {}
            }
            key
        }),
        generate("skewed in every byte", 80_000, &|rng, _| {
            (0..9).map(|_| if rng.u8(..5) == 0 { rng.u8(b'A'..=b'z') } else { b'm' }).collect()
        }),
        generate("sorted", 50_000, &|_, index| format_numbered_key("", index)),
        generate("reversed", 50_000, &|_, index| format_numbered_key("", 50_000 - index)),
        generate("all equal", 50_000, &|_, _| b"same".into()),
        generate("one hot key", 60_000, &|rng, index| format_numbered_key("", if rng.bool() { 30_000 } else { index })),
        generate("distribution changes twice", 45_000, &|rng, index| match index / 15_000 {
            0 => format_numbered_key("few", rng.usize(..20)),
            1 => generate_bytes(rng, 12),
            _ => format_numbered_key("https://example.org/page/", rng.usize(..9000)),
        }),
    ]
}

pub const DISTINCT_KEY_COUNT: usize = 150_000;

/// Enough distinct keys to make them bypass the combiner, and then repeated keys until long after it is used again.
pub fn generate_distinct_then_repeated_keys(rng: &mut Rng) -> Vec<Bytes> {
    let distinct = (0..DISTINCT_KEY_COUNT).map(|index| index * 7919 % (DISTINCT_KEY_COUNT + 1));
    distinct
        .chain((0..2 * DISTINCT_KEY_COUNT).map(|_| rng.usize(..2000)))
        .map(|number| format_numbered_key("", number))
        .collect()
}

/// Joins lines with every kind of line terminator and some blank lines. The last line has no terminator.
pub fn join_lines(rng: &mut Rng, lines: impl IntoIterator<Item = Bytes>) -> Bytes {
    let line_ends = ["\n", "\n", "\n", "\r\n", "\r", "\n \t\n"];
    let mut text = Bytes::new();
    for line in lines {
        // Random bytes in a file's first line might form a byte-order mark, or another format's signature.
        text.extend(line_ends[rng.usize(..line_ends.len())].bytes());
        text.extend(line);
    }
    text
}

pub fn format_tsv(rng: &mut Rng, table: &Table) -> Bytes {
    join_lines(rng, table.iter().map(|row| row.join(&b'\t')))
}

/// Returns an element of `pool`, or occasionally NULL.
pub fn choose_field(rng: &mut Rng, pool: &[Bytes]) -> Bytes {
    match rng.u8(..40) {
        0 => Bytes::new(),
        1 => b"\\N".into(),
        _ => pool[rng.usize(..pool.len())].clone(),
    }
}

/// Keys of mixed lengths, some of which are prefixes of others.
pub fn generate_key_pool(rng: &mut Rng, count: usize) -> Vec<Bytes> {
    let key = |index: usize| {
        if index.is_multiple_of(8) {
            generate_key_of_length(rng, BOUNDARY_LENGTHS[index / 8 % BOUNDARY_LENGTHS.len()])
        } else {
            generate_bytes(rng, index % 8)
        }
    };
    (0..count).map(key).collect()
}
