use std::convert::identity;

use fastrand::Rng;
use fearless_simd::{Level, dispatch};

use super::*;
use crate::engine::shuffle::record::SHORT_HEADER_BYTES;
use crate::engine::shuffle::splitters::CLASSIFY_BATCH_SIZE;

const SAMPLE_BYTES: usize = 32 << 10;
const SAMPLE_MODES: [fn(Sample) -> Sample; 2] = [identity, Sample::with_truncated_keys];

fn create_splitters(keys: &[Vec<u8>], bucket_count: usize, configure: fn(Sample) -> Sample) -> Splitters {
    let byte_count = keys.iter().map(|key| key.len() + SHORT_HEADER_BYTES).sum();
    let mut sample = configure(Sample::new(byte_count, bucket_count, SAMPLE_BYTES));
    let mut keys = Vec::from_iter(keys);
    Rng::with_seed(2).shuffle(&mut keys);
    keys.into_iter().for_each(|key| sample.observe_key(key.into(), key.len() + SHORT_HEADER_BYTES));
    sample.into_splitters()
}

fn classify_keys(splitters: &Splitters, keys: &[Vec<u8>]) -> Vec<u16> {
    let keys = Vec::from_iter(keys.iter().map(Text::from));
    let mut bucket_indices = Vec::new();
    for batch in keys.chunks(CLASSIFY_BATCH_SIZE) {
        dispatch!(Level::new(), simd => splitters.classify(simd, batch, &mut bucket_indices));
    }
    bucket_indices
}

fn count_keys_in_largest_bucket(splitters: &Splitters, keys: &[Vec<u8>]) -> usize {
    let mut bucket_indices = classify_keys(splitters, keys);
    bucket_indices.sort();
    bucket_indices.chunk_by(u16::eq).map(<[_]>::len).max().unwrap()
}

/// Returns a run of one byte, with one of `prefix_lengths`, and a short suffix that includes the extreme byte values.
fn generate_key(rng: &mut Rng, prefix_lengths: &[usize]) -> Vec<u8> {
    let prefix = vec![rng.u8(b'a'..=b'b'); prefix_lengths[rng.usize(..prefix_lengths.len())]];
    prefix.into_iter().chain((0..rng.usize(..10)).map(|_| b"\0ab\xff"[rng.usize(..4)])).collect()
}

#[test]
fn bucket_index_is_monotonic_for_any_sample() {
    let rng = &mut Rng::with_seed(1);
    for prefix_lengths in [&[0][..], &[0, 6, 7, 8, 14], &[300], &[0, 119, 120, 128, 129, 4000]] {
        for (sample_size, bucket_count) in [(0, 1), (1, 8), (30, 16), (2000, 300)] {
            let mut keys = Vec::from_iter((0..3000).map(|_| generate_key(rng, prefix_lengths)));
            let all_splitters = SAMPLE_MODES.map(|mode| create_splitters(&keys[..sample_size], bucket_count, mode));
            keys.extend((0..500).map(|prefix_length| generate_key(rng, &[prefix_length])));
            keys.sort();
            keys.dedup();
            for splitters in all_splitters {
                assert!(splitters.get_bucket_count() <= 3 * bucket_count + 1);
                let bucket_indices = classify_keys(&splitters, &keys);
                assert!(bucket_indices.is_sorted(), "{prefix_lengths:?}, {sample_size} sampled");
                for pair in bucket_indices.windows(2) {
                    assert!(pair[0] != pair[1] || !splitters.is_equality_bucket(pair[0].into()));
                }
            }
        }
    }
}

#[test]
fn buckets_are_balanced_after_a_common_prefix_of_any_length() {
    for prefix_length in [0, 50, SAMPLE_BYTES] {
        let prefix = "k".repeat(prefix_length);
        let keys = Vec::from_iter((0..1600).map(|number| format!("{prefix}{number}").into_bytes()));
        for mode in SAMPLE_MODES {
            let splitters = create_splitters(&keys, 16, mode);
            assert!(count_keys_in_largest_bucket(&splitters, &keys) <= 3 * 100, "{prefix_length}");
        }
    }
}

#[test]
fn frequent_key_gets_an_equality_bucket() {
    for frequent_key in [vec![], b"5".into(), vec![b'5'; 3 * SAMPLE_BYTES]] {
        let create_key =
            |number: usize| if number.is_multiple_of(3) { number.to_string().into() } else { frequent_key.clone() };
        let splitters = create_splitters(&Vec::from_iter((0..300).map(create_key)), 8, identity);
        assert!(splitters.is_equality_bucket(classify_keys(&splitters, &[frequent_key])[0].into()));
    }
}
