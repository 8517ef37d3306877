//! Splitters: a search structure that maps each key to a bucket, preserving the order of keys.
//!
//! It is a path-compressed trie over 7-byte sort prefixes (see [`load_key_prefix`]), so a long prefix that many keys
//! share is compared once, not once for each splitter. Each trie node finds its child in a static B-tree, whose nodes
//! are searched with SIMD comparisons.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::{array, mem};

use fearless_simd::{Level, dispatch, i64x4, prelude::*};

use super::prefix_encoding::ReferenceKey;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::{KEY_PREFIX_BYTES, count_equal_prefix_bytes, is_complete_prefix, load_key_prefix, load_padded};

/// The number of children of a B-tree node.
const FANOUT: usize = 16;
/// The largest number of keys that are searched for together.
pub const CLASSIFY_BATCH_SIZE: usize = 128;

pub struct SampledKey {
    pub key: Vec<u8>,
    /// The bytes of records that the key represents.
    pub weight: usize,
}

/// The index of a bucket, a B-tree node or a trie node. The top two bits tell which.
#[derive(Clone, Copy, Default)]
struct Link(u32);

impl Link {
    const TREE_NODE: u32 = 1 << 30;
    const TRIE_NODE: u32 = 1 << 31;

    #[inline(always)]
    fn is_tree_node(self) -> bool {
        self.0 & Self::TREE_NODE != 0
    }

    #[inline(always)]
    fn is_trie_node(self) -> bool {
        self.0 & Self::TRIE_NODE != 0
    }

    #[inline(always)]
    fn get_index(self) -> usize {
        (self.0 & (Self::TREE_NODE - 1)) as usize
    }
}

/// What a B-tree is searched for. It is signed because AVX2 has no unsigned comparison.
type SearchValue = i64;

const BELOW_ALL_PREFIXES: SearchValue = i64::MIN;
const ABOVE_ALL_PREFIXES: SearchValue = i64::MAX - 1;
/// The lower bound of a B-tree node's unused children, which no search reaches.
const UNUSED_BOUND: SearchValue = i64::MAX;

/// Maps sort prefixes, in order, to values between [`BELOW_ALL_PREFIXES`] and [`ABOVE_ALL_PREFIXES`].
#[inline(always)]
fn to_search_value(sort_prefix: u64) -> SearchValue {
    (BELOW_ALL_PREFIXES + 1).wrapping_add_unsigned(sort_prefix)
}

/// Sampled keys with a common prefix. A search continues with the sort prefix of the bytes after it.
struct TrieNode {
    /// The number of bytes that the node's ancestors have matched.
    depth: usize,
    /// The remainder of the common prefix.
    path: Vec<u8>,
    /// The first bytes of `path`, padded with zeros.
    path_head: [u8; 16],
    tree_root: Link,
    tree_height: usize,
}

impl TrieNode {
    #[inline(always)]
    fn get_search_value(&self, key: Text) -> SearchValue {
        let suffix = key.skip(self.depth);
        if !self.path.is_empty() {
            let matches_path_head =
                count_equal_prefix_bytes::<16>(suffix.padded(), &self.path_head).min(suffix.len()) >= self.path.len();
            if !matches_path_head && !suffix.starts_with(&self.path) {
                return if *suffix < *self.path { BELOW_ALL_PREFIXES } else { ABOVE_ALL_PREFIXES };
            }
        }
        to_search_value(load_key_prefix(&suffix.padded()[self.path.len()..], suffix.len() - self.path.len()))
    }
}

#[repr(C, align(64))]
struct TreeNode {
    /// The smallest value of each child. No search reaches this node with a value below the first.
    lower_bounds: [SearchValue; FANOUT],
    children: [Link; FANOUT],
}

impl TreeNode {
    #[inline(always)]
    fn find_child<S: Simd>(&self, simd: S, value: SearchValue) -> Link {
        let mut greater_bounds = 0;
        for offset in (0..FANOUT).step_by(4) {
            greater_bounds |=
                i64x4::from_slice(simd, &self.lower_bounds[offset..offset + 4]).simd_gt(value).to_bitmask() << offset;
        }
        let last_reached_index = FANOUT - 1 - greater_bounds.count_ones() as usize;
        self.children[last_reached_index % FANOUT]
    }
}

/// How keys are encoded before the search, if the sampled keys were.
struct KeyEncoding {
    reference_key: ReferenceKey,
    /// The search reads no more of an encoded key than this.
    max_len: usize,
}

pub struct Splitters {
    /// The first is the root.
    trie_nodes: Vec<TrieNode>,
    tree_nodes: Vec<TreeNode>,
    /// For each bucket, whether only one key maps to it.
    equality_buckets: Vec<bool>,
    key_encoding: Option<KeyEncoding>,
}

impl Splitters {
    /// Divides `sorted_keys` into about `bucket_count` buckets of equal weight. If there is a `reference_key`, they
    /// have been encoded against it.
    pub fn new(sorted_keys: &[SampledKey], bucket_count: usize, reference_key: Option<ReferenceKey>) -> Self {
        let max_key_len = sorted_keys.iter().map(|sampled| sampled.key.len()).max().unwrap_or(0);
        let key_encoding = reference_key
            .map(|reference_key| KeyEncoding { reference_key, max_len: max_key_len + KEY_PREFIX_BYTES + 1 });
        let mut builder = Builder {
            splitters: Self {
                trie_nodes: Vec::new(),
                tree_nodes: Vec::new(),
                equality_buckets: vec![false],
                key_encoding,
            },
            target_weight: if bucket_count > 1 { sum_weights(sorted_keys).div_ceil(bucket_count) } else { usize::MAX },
            current_weight: 0,
        };
        builder.add_trie_node(sorted_keys, 0);
        builder.splitters
    }

    pub fn get_bucket_count(&self) -> usize {
        self.equality_buckets.len()
    }

    /// Whether only one key maps to the bucket. A frequent key gets such a bucket, or repartitioning might never end.
    pub fn is_equality_bucket(&self, bucket_index: usize) -> bool {
        self.equality_buckets[bucket_index]
    }

    /// Appends the bucket of each of up to [`CLASSIFY_BATCH_SIZE`] keys to `bucket_indices`.
    #[inline(always)]
    pub fn classify<S: Simd>(&self, simd: S, keys: &[Text], bucket_indices: &mut Vec<u16>) {
        match &self.key_encoding {
            None => self.search(simd, keys, bucket_indices),
            Some(encoding) => self.encode_and_search(encoding, keys, bucket_indices),
        }
    }

    #[inline(never)]
    fn encode_and_search(&self, encoding: &KeyEncoding, keys: &[Text], bucket_indices: &mut Vec<u16>) {
        let mut buffer = Buffer::default();
        let mut ranges = Vec::new();
        for &key in keys {
            let start = buffer.len();
            encoding.reference_key.encode_key(key, encoding.max_len, &mut buffer);
            ranges.push(start..buffer.len());
        }
        let encoded_keys: Vec<_> = ranges.into_iter().map(|range| buffer.text().slice(range)).collect();
        dispatch!(Level::new(), simd => self.search(simd, &encoded_keys, bucket_indices));
    }

    /// Advances all keys by one node at a time. The searches are independent and no branch depends on a key's depth, so
    /// the processor overlaps their latencies.
    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, keys: &[Text], bucket_indices: &mut Vec<u16>) {
        let root = &self.trie_nodes[0];
        let mut links = [root.tree_root; CLASSIFY_BATCH_SIZE];
        let mut search_values = [0; CLASSIFY_BATCH_SIZE];
        for (value, &key) in search_values.iter_mut().zip(keys) {
            *value = root.get_search_value(key);
        }
        self.descend_trees(simd, &mut links[..keys.len()], &search_values, root.tree_height);
        let batch_start = bucket_indices.len();
        bucket_indices.extend(links[..keys.len()].iter().map(|link| link.0 as u16));
        let bucket_indices = &mut bucket_indices[batch_start..];

        // The searches that continue at another trie node are moved to the front of `links` and `key_indices`.
        let mut key_indices: [u8; CLASSIFY_BATCH_SIZE] = array::from_fn(|index| index as u8);
        let mut active_count = if self.trie_nodes.len() > 1 { keys.len() } else { 0 };
        while active_count > 0 {
            for position in 0..mem::take(&mut active_count) {
                let link = links[position];
                links[active_count] = link;
                key_indices[active_count] = key_indices[position];
                active_count += usize::from(link.is_trie_node());
            }
            let (links, key_indices) = (&mut links[..active_count], &key_indices[..active_count]);
            let mut max_height = 0;
            for position in 0..active_count {
                let node = &self.trie_nodes[links[position].get_index()];
                search_values[position] = node.get_search_value(keys[key_indices[position] as usize]);
                links[position] = node.tree_root;
                max_height = node.tree_height.max(max_height);
            }
            self.descend_trees(simd, links, &search_values, max_height);
            for (link, &key_index) in links.iter().zip(key_indices) {
                bucket_indices[key_index as usize] = link.0 as u16;
            }
        }
    }

    /// Moves each of `links` from the root of a B-tree, of at most `max_height` levels, to the target of its search
    /// value.
    #[inline(always)]
    fn descend_trees<S: Simd>(&self, simd: S, links: &mut [Link], search_values: &[SearchValue], max_height: usize) {
        let tree_nodes = &self.tree_nodes[..];
        for _ in 0..max_height {
            for (link, &value) in links.iter_mut().zip(search_values) {
                // A search in a lower tree has ended. Discarding its result is cheaper than a mispredicted branch.
                let node = &tree_nodes[select_unpredictable(link.is_tree_node(), link.get_index(), 0)];
                *link = select_unpredictable(link.is_tree_node(), node.find_child(simd, value), *link);
            }
        }
    }

    /// Returns the buckets that may have keys that start with `prefix`.
    pub fn find_buckets_with_prefix(&self, prefix: &[u8]) -> Range<usize> {
        let find_bucket = |key: &[u8]| {
            let mut bucket_indices = Vec::new();
            dispatch!(Level::baseline(), simd => self.classify(simd, &[key.into()], &mut bucket_indices));
            usize::from(bucket_indices[0])
        };
        // The smallest key that is greater than all keys with the prefix, if there is one.
        let successor =
            prefix.iter().rposition(|&byte| byte < 0xff).map(|index| [&prefix[..index], &[prefix[index] + 1]].concat());
        find_bucket(prefix)..successor.map_or(self.get_bucket_count(), |successor| find_bucket(&successor) + 1)
    }
}

fn sum_weights(keys: &[SampledKey]) -> usize {
    keys.iter().map(|sampled| sampled.weight).sum()
}

/// Search values from `lower_bound` up to the next edge's lead to `target`.
#[derive(Clone, Copy)]
struct Edge {
    lower_bound: SearchValue,
    target: Link,
}

/// Builds the trie depth first, and so creates the buckets in key order.
struct Builder {
    splitters: Splitters,
    /// The weight at which a bucket is full.
    target_weight: usize,
    /// The weight of the current bucket, which is the last one. It may span several trie nodes.
    current_weight: usize,
}

impl Builder {
    fn get_current_bucket(&self) -> Link {
        Link(self.splitters.get_bucket_count() as u32 - 1)
    }

    fn start_bucket(&mut self) -> Link {
        self.splitters.equality_buckets.push(false);
        self.current_weight = 0;
        self.get_current_bucket()
    }

    /// Adds an equality bucket, and starts an ordinary bucket after it.
    fn add_equality_bucket(&mut self) -> Link {
        self.splitters.equality_buckets.push(true);
        let bucket = self.get_current_bucket();
        self.start_bucket();
        bucket
    }

    /// Adds the node for sorted `keys` whose first `depth` bytes are equal.
    fn add_trie_node(&mut self, keys: &[SampledKey], depth: usize) -> Link {
        let mut path = Vec::new();
        if let (Some(first), Some(last)) = (keys.first(), keys.last()) {
            let [first, last] = [first, last].map(|sampled| Text::from(&sampled.key[depth..]));
            path.extend_from_slice(&first[..first.common_prefix_len(last)]);
        }
        let path_end = depth + path.len();
        let node_index = self.splitters.trie_nodes.len();
        self.splitters.trie_nodes.push(TrieNode {
            depth,
            path_head: load_padded(&path),
            path,
            tree_root: Link::default(),
            tree_height: 0,
        });

        let get_sort_prefix =
            |sampled: &SampledKey| load_key_prefix(&sampled.key[path_end..], sampled.key.len() - path_end);
        let mut edges = vec![Edge { lower_bound: BELOW_ALL_PREFIXES, target: self.get_current_bucket() }];
        for run in keys.chunk_by(|left, right| get_sort_prefix(left) == get_sort_prefix(right)) {
            let sort_prefix = get_sort_prefix(&run[0]);
            let lower_bound = to_search_value(sort_prefix);
            let weight = sum_weights(run);
            if weight >= self.target_weight {
                // This prefix alone fills a bucket: it is one frequent key, or is divided by the bytes after it.
                let target = if is_complete_prefix(sort_prefix) {
                    self.add_equality_bucket()
                } else {
                    self.add_trie_node(run, path_end + KEY_PREFIX_BYTES)
                };
                edges.push(Edge { lower_bound, target });
                edges.push(Edge { lower_bound: lower_bound + 1, target: self.get_current_bucket() });
            } else {
                if self.current_weight >= self.target_weight {
                    edges.push(Edge { lower_bound, target: self.start_bucket() });
                }
                self.current_weight += weight;
            }
        }
        // Build the B-tree bottom up, until one edge remains.
        let mut tree_height = 0;
        while edges.len() > 1 {
            edges = edges.chunks(FANOUT).map(|children| self.add_tree_node(children)).collect();
            tree_height += 1;
        }
        let node = &mut self.splitters.trie_nodes[node_index];
        node.tree_root = edges[0].target;
        node.tree_height = tree_height;
        Link(Link::TRIE_NODE | node_index as u32)
    }

    fn add_tree_node(&mut self, children: &[Edge]) -> Edge {
        let mut node = TreeNode { lower_bounds: [UNUSED_BOUND; FANOUT], children: [Link::default(); FANOUT] };
        for (index, child) in children.iter().enumerate() {
            node.lower_bounds[index] = child.lower_bound;
            node.children[index] = child.target;
        }
        let target = Link(Link::TREE_NODE | self.splitters.tree_nodes.len() as u32);
        self.splitters.tree_nodes.push(node);
        Edge { lower_bound: children[0].lower_bound, target }
    }
}
