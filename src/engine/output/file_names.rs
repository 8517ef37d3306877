//! The names of the files in an output directory.

use std::path::Path;

use crate::engine::codec::Codec;

/// The empty file that marks an output directory as complete.
pub const SUCCESS_FILE_NAME: &str = "_SUCCESS";

/// Returns a name such as `part-00003` or `part-00003.gz`.
pub fn format_part_name(part_index: usize, codec: Option<Codec>) -> String {
    match codec {
        Some(codec) => format!("part-{part_index:05}.{}", codec.get_suffix()),
        None => format!("part-{part_index:05}"),
    }
}

/// Whether mapline or Hadoop writes a file named `name`: a part file, `_SUCCESS`, or the checksum file of either.
pub fn is_job_output(name: &str) -> bool {
    let data_name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    let stem = match data_name.rsplit_once('.') {
        Some((stem, _)) if Codec::from_path(Path::new(data_name)).is_some() => stem,
        _ => data_name,
    };
    let digits = ["part-r-", "part-m-", "part-"].iter().find_map(|prefix| stem.strip_prefix(prefix));
    let is_part = digits.is_some_and(|digits| digits.len() >= 5 && digits.bytes().all(|byte| byte.is_ascii_digit()));
    is_part || data_name == SUCCESS_FILE_NAME
}
