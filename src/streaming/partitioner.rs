//! [`Partitioner`]: computes the reducer that Hadoop sends a key to.

use anyhow::{Result, bail};

use super::configuration::PARTITIONER_CLASS;
use super::input_format::KeyType;
use super::java::decode_utf8;
use super::key_fields::KeyFields;
use crate::engine::output::partition::hash_partition;
use crate::hadoop::job_conf::JobConf;
use crate::text::Text;
use crate::util::error::{fault, note};

const HASH_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.HashPartitioner";
const KEY_FIELD_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
/// The deprecated form of [`PARTITIONER_OPTIONS`], which overrides it.
const PARTITION_FIELD_COUNT: &str = "num.key.fields.for.partition";

pub struct Partitioner {
    reducer_count: usize,
    hash_function: HashFunction,
}

enum HashFunction {
    /// `Text.hashCode`, over the key's bytes.
    Text,
    /// `LongWritable.hashCode`, for a [`KeyType::Offset`] key.
    Offset,
    /// `String.hashCode`, over UTF-16 code units. `KeyFieldBasedPartitioner` uses it if no field is selected.
    String,
    KeyFields(KeyFields),
}

impl Partitioner {
    pub fn from_conf(conf: &JobConf, reducer_count: usize, key_type: KeyType) -> Result<Self> {
        let hash_function = match conf.get_trimmed(PARTITIONER_CLASS).unwrap_or(HASH_PARTITIONER) {
            HASH_PARTITIONER | KEY_FIELD_PARTITIONER if reducer_count <= 1 => HashFunction::Text,
            HASH_PARTITIONER => {
                let field_settings = [PARTITIONER_OPTIONS, PARTITION_FIELD_COUNT];
                if let Some(name) = field_settings.into_iter().find(|name| conf.get(name).is_some()) {
                    note(format_args!("{name} has no effect without -partitioner {KEY_FIELD_PARTITIONER}"));
                }
                if key_type == KeyType::Offset { HashFunction::Offset } else { HashFunction::Text }
            }
            KEY_FIELD_PARTITIONER => parse_key_fields(conf)?.map_or(HashFunction::String, HashFunction::KeyFields),
            class => {
                bail!(fault(
                    format!("the partitioner {class} is not supported"),
                    format!("use {KEY_FIELD_PARTITIONER}")
                ))
            }
        };
        Ok(Self { reducer_count, hash_function })
    }

    pub fn get_key_fields(&self) -> Option<&KeyFields> {
        match &self.hash_function {
            HashFunction::KeyFields(key_fields) => Some(key_fields),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn get_partition(&self, key: Text) -> usize {
        let hash = match &self.hash_function {
            HashFunction::Text if self.reducer_count == 1 => return 0,
            HashFunction::Text => return hash_partition(key, self.reducer_count),
            // The low 32 bits of the number.
            HashFunction::Offset => compute_polynomial_hash(10, key.iter().map(|digit| i32::from(digit - b'0'))),
            HashFunction::String => compute_polynomial_hash(31, decode_utf8(&key).encode_utf16().map(i32::from)),
            HashFunction::KeyFields(key_fields) => hash_key_fields(key, key_fields),
        };
        ((hash & i32::MAX) as u32 % self.reducer_count as u32) as usize
    }
}

fn parse_key_fields(conf: &JobConf) -> Result<Option<KeyFields>> {
    if conf.get(PARTITION_FIELD_COUNT).is_none() {
        return KeyFields::parse(conf, PARTITIONER_OPTIONS);
    }
    let field_count = conf.get_integer(PARTITION_FIELD_COUNT, 0)? as usize;
    Ok((field_count > 0).then(|| KeyFields::from_leading_fields(conf, PARTITION_FIELD_COUNT, field_count)))
}

#[inline(always)]
fn hash_key_fields(key: Text, key_fields: &KeyFields) -> i32 {
    // Hadoop converts the key to a string and back, which replaces invalid UTF-8.
    let decoded_key = (!key.is_ascii()).then(|| decode_utf8(&key));
    let key = decoded_key.as_deref().map_or(key, Text::from);
    key_fields.observe_key(key);
    let fields = key_fields.specs.iter().filter_map(|spec| key.bytes().get(key_fields.find_range(key, spec)?));
    compute_polynomial_hash(31, fields.flatten().map(|&byte| i32::from(byte as i8)))
}

#[inline(always)]
fn compute_polynomial_hash(base: i32, coefficients: impl Iterator<Item = i32>) -> i32 {
    coefficients.fold(0, |hash: i32, coefficient| hash.wrapping_mul(base).wrapping_add(coefficient))
}
