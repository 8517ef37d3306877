//! Compares the vector scanner with the scalar parser, for the tests and the fuzzer.

use bumpalo::Bump;

use super::boundaries::find_last_row_end;
use super::scalar::{InitialState, parse_row};
use super::vector::FieldIndex;
use crate::engine::input::blocks::split_first_line;
use crate::engine::input::file_head::Preamble;
use crate::table::dialect::{DelimiterSource, Dialect, Splitting};
use crate::table::fields::{Fields, IndexedFields, RowSpan};
use crate::text::Text;

pub const DIALECT_COUNT: usize = 7;

pub fn create_dialect(index: usize) -> Dialect {
    let (splitting, is_csv) = match index % DIALECT_COUNT {
        0 => (Splitting::Byte(b','), true),
        1 => (Splitting::Byte(b'\t'), true),
        2 => (Splitting::Byte(b'\t'), false),
        3 => (Splitting::Byte(b'|'), false),
        4 => (Splitting::WhiteSpace, true),
        5 => (Splitting::WhiteSpace, false),
        _ => (Splitting::None, false),
    };
    Dialect { splitting, is_csv, delimiter_source: DelimiterSource::Option }
}

/// Panics unless each row that the vector scanner accepts, from each row start, has the scalar parser's extent and
/// fields, and [`find_last_row_end`] agrees with a forward parse. Returns the number of compared rows.
///
/// `block` must end with a line end, and contain no full-width space and no BOM.
pub fn compare_parsers(dialect: &Dialect, block: Text) -> usize {
    let mut index = FieldIndex::new();
    let mut compared_row_count = 0;
    let mut start = 0;
    while let Some(row) = parse_row(dialect, block.skip(start), InitialState::RowStart, |_| {}) {
        index.scan(dialect, block, start);
        compared_row_count += compare_indexed_rows(dialect, block, start, &index);
        start += row.len + split_first_line(block.skip(start + row.len)).1;
        if start == block.len() {
            break;
        }
    }
    assert_eq!(find_last_row_end(dialect, &Preamble::default(), block), start);
    compared_row_count
}

fn compare_indexed_rows(dialect: &Dialect, block: Text, start: usize, index: &FieldIndex) -> usize {
    let arena = Bump::new();
    let offsets = index.get_offsets();
    let fields = Fields::Indexed(IndexedFields::new(block, index, dialect, &arena));
    let (mut start, mut first_field) = (start as u32, 0);
    for &row_end in index.get_row_ends() {
        let mut expected = Vec::new();
        let on_field = |field: super::scalar::RawField| expected.push(field.decode(&arena).to_vec());
        let row =
            parse_row(dialect, block.skip(start as usize), InitialState::RowStart, on_field).expect("it is regular");
        let end = start + row.len as u32;
        assert!(!row.has_text_after_quote);
        assert_eq!(offsets[row_end as usize], end + u32::from(block[end as usize] == b'\r'));

        let span = RowSpan { start, end, first_field, field_count: row_end - first_field, id: 0 };
        let mut actual: Vec<_> =
            (0..span.field_count as usize).map(|index| fields.get(span, index).unwrap().to_vec()).collect();
        let ends_with_padding = row.len == 0 || dialect.is_padding(block[end as usize - 1]);
        if dialect.splitting == Splitting::WhiteSpace && ends_with_padding {
            assert_eq!(actual.pop(), Some(Vec::new()));
        }
        assert_eq!(actual, expected);
        (start, first_field) = (offsets[row_end as usize] + 1, row_end);
    }
    index.get_row_ends().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: [&str; 20] = [
        "a",
        "北京",
        "12.5",
        "longer text",
        ",",
        ",",
        "\t",
        "|",
        " ",
        "  ",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "\"",
        "\"\"",
        ",\"x\",",
        "\t\"x\ny\"\t",
        " \"a, \"\"b\"\"\" ",
        "\n\"q\"\r\n",
    ];

    #[test]
    fn vector_scanner_matches_scalar_parser_at_every_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared_row_counts = [0; DIALECT_COUNT];
        for _ in 0..60 {
            let rows: String = (0..random.usize(1..80)).map(|_| TOKENS[random.usize(..TOKENS.len())]).collect();
            for prefix_len in 0..=64 {
                let block = format!("{}{rows}\n", "p".repeat(prefix_len));
                for (index, count) in compared_row_counts.iter_mut().enumerate() {
                    *count += compare_parsers(&create_dialect(index), Text::from(&block));
                }
            }
        }
        assert!(compared_row_counts.iter().all(|&count| count > 1000), "{compared_row_counts:?}");
    }

    #[test]
    fn rows_longer_than_a_batch_are_indexed() {
        let block = format!("{}\"x\"\r\n", "field,".repeat(10_000)).repeat(2);
        assert_eq!(compare_parsers(&create_dialect(0), Text::from(&block)), 2);
    }
}
