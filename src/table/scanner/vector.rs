//! The vector scanner. It finds the delimiters and line ends of regular rows, 64 bytes at a time.
//!
//! A row is regular if it ends in LF or CRLF, has no other CR, and, in CSV, has quotes only around whole fields or
//! doubled inside them. In such rows the parity of the preceding quotes tells whether a byte is inside a quoted field.
//! The scan stops before the first irregular row, which is left to the [scalar](super::scalar) parser.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64, u32x8};

use crate::table::dialect::{Dialect, Splitting};
use crate::text::Text;
use crate::text::scan::{ByteSet, WINDOW_BYTES, get_padding_mask, load_padded};

/// A scan stops after this many rows or bytes, so that its rows stay in the CPU cache while they are processed.
const TARGET_ROW_COUNT: usize = 256;
const TARGET_BYTES: usize = 24 << 10;

/// A row with more fields or bytes than this is left to the scalar parser.
const MAX_FIELD_COUNT: usize = 16 << 10;
const MAX_BYTES: usize = 1 << 20;

/// The result of a scan. Its arrays are reused by the next scan.
pub struct FieldIndex {
    /// Field `i` lies between the offsets `i` and `i + 1`, both exclusive. The first offset is the one before the first
    /// row (wrapping), and each other one is that of a delimiter or an LF.
    offsets: Vec<u32>,
    /// For each row, the index in `offsets` of its LF.
    row_ends: Vec<u32>,
    row_count: usize,
    /// An upper bound for most windows, estimated from the previous scan.
    expected_rows_per_window: usize,
    /// Whether any field starts with a quote.
    pub has_quoted_fields: bool,
    /// Whether any quoted field has a doubled quote.
    pub has_escaped_quotes: bool,
    pub has_multiline_fields: bool,
}

/// One bit for each byte of a window.
#[derive(Clone, Copy, Default)]
struct Masks {
    carriage_returns: u64,
    /// Delimiters and LFs outside quotes. Each byte of a run of white space is included.
    separators: u64,
    inside_quotes: u64,
    closing_quotes: u64,
}

/// Marks each byte that follows a byte of `mask`. `previous_mask` is the same mask for the previous window.
#[inline(always)]
fn shift_forward(mask: u64, previous_mask: u64) -> u64 {
    mask << 1 | previous_mask >> 63
}

/// Bit `i` of the result is the parity of bits `0..=i` of `mask`.
#[inline(always)]
fn compute_prefix_parity(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |parity, shift| parity ^ parity << shift)
}

/// For each value of a byte, the indices of its set bits, then zeros.
static SET_BIT_INDICES: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut value = 0;
    while value < table.len() {
        let mut remaining_bits = value;
        while remaining_bits != 0 {
            table[value][(value.count_ones() - remaining_bits.count_ones()) as usize] = remaining_bits.trailing_zeros();
            remaining_bits &= remaining_bits - 1;
        }
        value += 1;
    }
    table
};

/// An array has this many entries more than its limit, because the last window may fill and overwrite them.
const SPARE_ENTRY_COUNT: usize = WINDOW_BYTES + 8;

/// Stores `window_start` plus the index of each set bit of `mask` at the start of `output`, without a branch. The
/// entries after those are unspecified.
#[inline(always)]
fn store_offsets<S: Simd>(simd: S, mask: u64, window_start: usize, output: &mut [u32]) {
    let output = output.first_chunk_mut::<SPARE_ENTRY_COUNT>().expect("the array has spare entries");
    let mut byte_start = u32x8::splat(simd, window_start as u32);
    let mut offset_count = 0;
    for byte in mask.to_le_bytes() {
        let offsets = u32x8::from_slice(simd, &SET_BIT_INDICES[usize::from(byte)]) + byte_start;
        offsets.store_slice(&mut output[offset_count..offset_count + 8]);
        offset_count += byte.count_ones() as usize;
        byte_start += u32x8::splat(simd, 8);
    }
}

impl FieldIndex {
    pub fn new() -> Self {
        Self {
            offsets: vec![0; MAX_FIELD_COUNT + SPARE_ENTRY_COUNT],
            row_ends: vec![0; TARGET_ROW_COUNT + SPARE_ENTRY_COUNT],
            row_count: 0,
            expected_rows_per_window: 1,
            has_quoted_fields: false,
            has_escaped_quotes: false,
            has_multiline_fields: false,
        }
    }

    /// Whether `dialect` can be scanned. A full-width space is not recognized, so the caller must exclude that.
    pub fn supports(dialect: &Dialect) -> bool {
        !matches!(dialect.splitting, Splitting::Sequence(_))
    }

    pub fn get_offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn get_row_ends(&self) -> &[u32] {
        &self.row_ends[..self.row_count]
    }

    /// The block offset of the row at `row_index`, or for the number of rows the offset after the last one.
    pub fn get_row_start(&self, row_index: usize) -> usize {
        let previous_row_end = row_index.checked_sub(1).map_or(0, |previous_index| self.row_ends[previous_index]);
        self.offsets[previous_row_end as usize].wrapping_add(1) as usize
    }

    /// Indexes some rows of `block`, from the row at `start` on. It finds none if that row is irregular.
    pub fn scan(&mut self, dialect: &Dialect, block: Text, start: usize) {
        let has_quoting = dialect.is_csv;
        dispatch!(Level::new(), simd => match dialect.splitting {
            Splitting::Byte(delimiter) => self.scan_windows::<_, false>(simd, [delimiter], has_quoting, block, start),
            Splitting::WhiteSpace => self.scan_windows::<_, true>(simd, *b" \t\x0c", has_quoting, block, start),
            _ => self.scan_windows::<_, false>(simd, [b'\n'], false, block, start),
        });
    }

    /// With `MERGES_RUNS`, only the first delimiter after a field ends it, and the others are the next field's padding.
    #[inline(always)]
    fn scan_windows<S: Simd, const MERGES_RUNS: bool>(
        &mut self,
        simd: S,
        delimiter_set: impl ByteSet,
        has_quoting: bool,
        block: Text,
        start: usize,
    ) {
        let (offsets, row_ends) = (&mut self.offsets[..], &mut self.row_ends[..]);
        offsets[0] = (start as u32).wrapping_sub(1);
        let expected_rows_per_window = self.expected_rows_per_window;
        let mut offset_count = 1;
        let mut row_count = 0;
        // The union of these masks over all windows.
        let (mut field_start_quotes, mut escaped_quotes, mut quoted_line_feeds) = (0, 0, 0);
        let mut previous = Masks { separators: u64::MAX, ..Masks::default() };
        let mut window_start = start;
        let mut scan_end = block.len().min(start + TARGET_BYTES);

        while window_start < scan_end {
            let window = u8x64::from_slice(simd, &load_padded::<WINDOW_BYTES>(&block.padded()[window_start..]));
            let quotes = [b'"'].match_vector(window);
            let mut line_feeds = [b'\n'].match_vector(window);
            let mut masks = Masks {
                carriage_returns: [b'\r'].match_vector(window),
                separators: delimiter_set.match_vector(window) | line_feeds,
                ..Masks::default()
            };
            let mut irregular = shift_forward(masks.carriage_returns, previous.carriage_returns) & !line_feeds;

            if quotes | (previous.inside_quotes | previous.closing_quotes) >> 63 != 0 {
                if has_quoting {
                    masks.inside_quotes = compute_prefix_parity(quotes ^ previous.inside_quotes >> 63);
                    masks.closing_quotes = quotes & !masks.inside_quotes;
                    masks.separators &= !masks.inside_quotes;
                    quoted_line_feeds |= line_feeds & masks.inside_quotes;
                    line_feeds &= !masks.inside_quotes;

                    let opening_quotes = quotes & masks.inside_quotes;
                    let field_starts = shift_forward(masks.separators, previous.separators);
                    let after_closing_quote = shift_forward(masks.closing_quotes, previous.closing_quotes);
                    escaped_quotes |= opening_quotes & after_closing_quote;
                    irregular |= opening_quotes & !(field_starts | after_closing_quote);
                    irregular |= after_closing_quote & !(masks.separators | masks.carriage_returns | quotes);
                    irregular |= masks.carriage_returns & masks.inside_quotes;
                }
                field_start_quotes |= quotes & shift_forward(masks.separators, previous.separators);
            }

            let mut field_ends = masks.separators;
            if MERGES_RUNS {
                field_ends = field_ends & !shift_forward(masks.separators, previous.separators) | line_feeds;
            }
            irregular |= get_padding_mask(block.len() - window_start);
            if irregular != 0 {
                line_feeds &= get_bits_below_lowest(irregular);
                scan_end = 0;
            }

            // The loop usually ends after the expected count, so that its exit is predictable.
            let mut remaining_line_feeds = line_feeds;
            for (row_end, stored_count) in row_ends[row_count..].iter_mut().zip(1..) {
                let preceding_field_ends = field_ends & get_bits_below_lowest(remaining_line_feeds);
                *row_end = offset_count as u32 + preceding_field_ends.count_ones();
                remaining_line_feeds &= remaining_line_feeds.wrapping_sub(1);
                if remaining_line_feeds | u64::from(stored_count < expected_rows_per_window) == 0 {
                    break;
                }
            }
            store_offsets(simd, field_ends, window_start, &mut offsets[offset_count..]);
            row_count += line_feeds.count_ones() as usize;
            offset_count += field_ends.count_ones() as usize;
            if row_count >= TARGET_ROW_COUNT || offset_count >= MAX_FIELD_COUNT {
                break;
            }

            previous = masks;
            window_start += WINDOW_BYTES;
            if window_start >= scan_end && row_count == 0 && irregular == 0 {
                // The first row is longer than `TARGET_BYTES`.
                scan_end = block.len().min(window_start + TARGET_BYTES).min(start + MAX_BYTES);
            }
        }

        self.row_count = row_count;
        let window_count = (window_start - start) / WINDOW_BYTES + 1;
        self.expected_rows_per_window = (5 * row_count).div_ceil(4 * window_count);
        self.has_quoted_fields = field_start_quotes != 0;
        self.has_escaped_quotes = escaped_quotes != 0;
        self.has_multiline_fields = quoted_line_feeds != 0;
    }
}

/// The bits below the lowest set bit of `mask`.
#[inline(always)]
fn get_bits_below_lowest(mask: u64) -> u64 {
    !mask & mask.wrapping_sub(1)
}
