//! The JSON Lines reader.

use bumpalo::Bump;

use crate::table::json::{JsonExtractor, JsonPaths};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// An extractor that has seen the previous lines, and so uses its templates, must agree with a new one.
pub fn fuzz_json(data: &[u8]) {
    let names = ["a", "b", "u.id", "u.v.w", "o", "o.k"].map(String::from);
    let create_extractor = || JsonExtractor::new(JsonPaths::new(&names), b'.');
    let mut reused_extractor = create_extractor();
    let mut block = Buffer::default();
    for line in block.push(data).text().split([b'\n']) {
        assert_eq!(extract_fields(&mut reused_extractor, line), extract_fields(&mut create_extractor(), line));
    }
}

fn extract_fields(extractor: &mut JsonExtractor, line: Text) -> Option<[Option<Vec<u8>>; 6]> {
    let arena = Bump::new();
    let mut fields = [None; 6];
    extractor.extract(line, &arena, &mut fields).ok()?;
    Some(fields.map(|field| field.map(|text| text.to_vec())))
}
