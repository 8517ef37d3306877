//! The line reader and the vectorized methods of [`Text`], against the standard library.

use std::path::PathBuf;

use super::harness::{create_budget, create_input_file};
use crate::engine::input::discovery::find_sources;
use crate::engine::input::reader::{Input, Reader};
use crate::{Buffer, Counters, Text};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The first byte is the offset, within the remaining bytes, at which the first block ends.
pub fn fuzz_lines(data: &[u8]) {
    let [block_end_offset, bytes @ ..] = data else { return };
    let counters = Counters::default();
    let budget = create_budget(&counters);
    let blank_lines = vec![b'\n'; budget.block_bytes() - usize::from(*block_end_offset)];
    let contents = [&blank_lines, bytes].concat();
    let file = create_input_file(&contents);
    let input = Input::from_text(find_sources(&[PathBuf::from(file.path())], &[]).unwrap());

    let mut actual_lines = Vec::new();
    let result = Reader::new(&input, budget).read_sequentially(|lines| {
        lines.each(|line| {
            assert_text_methods(line, bytes);
            actual_lines.push(line.to_vec());
            Ok(())
        })
    });
    if let Err(error) = result {
        // The only valid error is that the file appears to have a binary format.
        assert!(format!("{error:#}").contains(": it is "), "{error:#}");
        return;
    }
    assert_eq!(actual_lines, split_non_blank_lines(&contents));
    assert_eq!(counters.get("lines read"), count_lines(&contents) as u64);
}

fn assert_text_methods(line: Text, other: &[u8]) {
    let expected_words = line.bytes().split(|byte| b" \t\x0c".contains(byte)).filter(|word| !word.is_empty());
    assert!(line.words().map(Text::bytes).eq(expected_words));
    assert!(line.split([b',']).map(Text::bytes).eq(line.bytes().split(|&byte| byte == b',')));
    assert_eq!(line.find([b',']), line.iter().position(|&byte| byte == b','));
    assert_eq!(line.compare(Text::from(other)), line.bytes().cmp(other));
    if let Ok(string) = line.utf8() {
        assert_eq!(*line.trim(), *string.trim().as_bytes());
        assert_eq!(*line.lowercase(&mut Buffer::default()).unwrap(), *string.to_lowercase().as_bytes());
    }
}

fn is_line_terminator(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn strip_boms(mut line: &[u8]) -> &[u8] {
    while let Some(remainder) = line.strip_prefix(BOM) {
        line = remainder;
    }
    line
}

fn split_non_blank_lines(contents: &[u8]) -> Vec<&[u8]> {
    contents.split(is_line_terminator).map(strip_boms).filter(|line| !line.trim_ascii().is_empty()).collect()
}

fn count_lines(contents: &[u8]) -> usize {
    let terminator_byte_count = contents.iter().filter(|byte| is_line_terminator(byte)).count();
    let crlf_count = contents.windows(2).filter(|pair| pair == b"\r\n").count();
    let has_unterminated_line = !contents.last().is_some_and(is_line_terminator);
    terminator_byte_count - crlf_count + usize::from(has_unterminated_line)
}
