//! Detects an edge list with weights (`source,target,weight`), which also parses as adjacency lists.

use anyhow::Result;

use super::parser::{AdjacencyList, ListParser};
use crate::{Buffer, Start, fault};

/// Adjacency lists are very unlikely to have this many consecutive lines of equal length.
const SAMPLE_LINE_COUNT: usize = 32;
/// A source, a target and a weight.
const MIN_NAME_COUNT: usize = 3;

/// The layout of a line that has one kind of separator.
#[derive(Clone, Copy, PartialEq)]
struct LineShape {
    name_count: usize,
    separator: u8,
}

impl LineShape {
    /// Returns `None` if `list` has no separator, or several kinds, as `A:B,C` has.
    fn from_list(list: &AdjacencyList) -> Option<Self> {
        let mut separators = list.iter_separators();
        let separator = separators.next()?;
        let name_count = 1 + list.iter_followees().count();
        separators.all(|other| other == separator).then_some(Self { name_count, separator })
    }
}

/// Fails if the first lines of a file all have the same shape, unless an option declares the file's format.
pub fn check_for_weighted_edges(parser: &ListParser, file_head: &Start) -> Result<()> {
    if parser.is_format_explicit() {
        return Ok(());
    }
    let mut scratch = Buffer::default();
    let mut shapes = Vec::new();
    // Matrix Market and KONECT files start their comments with a percent sign.
    for (_, line) in file_head.lines().filter(|(_, line)| !line.starts_with(b"%")) {
        match parser.parse_line(line, &mut scratch) {
            Ok(Some(list)) => shapes.push(LineShape::from_list(&list)),
            Ok(None) => {}
            // The mapper reports the line, with its location.
            Err(_) => shapes.push(None),
        }
    }
    // The second sample excludes the first line, which may be a header.
    for sample in shapes.windows(SAMPLE_LINE_COUNT).take(2) {
        if let Some(LineShape { name_count: name_count @ MIN_NAME_COUNT.., .. }) = sample[0]
            && sample.iter().all(|shape| *shape == sample[0])
        {
            return Err(fault(
                format!("the file's first lines all have {name_count} fields, so they may be edges with weights"),
                "pass --edges if only the first two fields are users, or --lists if all are",
            ));
        }
    }
    Ok(())
}
