//! The vectorized table scanner.

use bstr::ByteSlice;

use crate::Text;
use crate::table::scanner::oracle::{compare_parsers, create_dialect};

/// The first byte selects the dialect. The vector scanner must agree with the scalar parser.
pub fn fuzz_scanner(data: &[u8]) {
    let Some((&dialect_index, rows)) = data.split_first() else { return };
    if !rows.contains_str("\u{3000}") && !rows.contains_str("\u{feff}") {
        compare_parsers(&create_dialect(dialect_index.into()), Text::from(&[rows, b"\n"].concat()));
    }
}
