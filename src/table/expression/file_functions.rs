//! The function `partition`, which reads the path of the input file.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Component, Path};

use anyhow::Result;
use percent_encoding::percent_decode;

use crate::util::error::fault_without_skip_hint;

/// The name under which Hive and Spark store the partition of NULL.
const NULL_PARTITION: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// The value of the innermost directory `key=VALUE` above `file`, with Hive's percent-encoding removed.
pub fn find_partition_value(file: &Path, key: &str) -> Result<Option<Vec<u8>>> {
    // A Hadoop task sees the absolute path, so the working directory counts in local runs too.
    let file = path::absolute(file)?;
    let mut directory_names = Vec::new();
    for component in file.parent().iter().flat_map(|directory| directory.components()) {
        match component {
            Component::Normal(name) => directory_names.push(name.as_bytes()),
            Component::ParentDir => _ = directory_names.pop(),
            _ => {}
        }
    }
    match directory_names.iter().rev().find_map(|name| name.strip_prefix(key.as_bytes())?.strip_prefix(b"=")) {
        Some(NULL_PARTITION) => Ok(None),
        Some(value) => Ok(Some(percent_decode(value).collect())),
        None => Err(fault_without_skip_hint(
            format!("the file is not in a directory named {key}=VALUE"),
            "check the key in partition(), and pass only the partitioned files as input",
        )),
    }
}
