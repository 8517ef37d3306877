//! `dedup` and `merge`: each distinct line once.

use crate::table::definition::HeaderMatching;
use crate::{Emitter, Facts, Format, MAP_OPTIONS, Needs, Program, Result, Steps, Table, Text};

/// Prints each distinct line of the inputs once
#[derive(clap::Args)]
pub struct Dedup {
    /// Strip white space from both ends of each line first
    #[arg(long, help_heading = MAP_OPTIONS)]
    trim: bool,
    /// The files start with the same header; print it first
    #[arg(long)]
    header: bool,
}

impl Program for Dedup {
    const EXAMPLE: &str = "--trim";
    const ELSEWHERE: &[(&str, &str)] = &[
        (
            "--key --keys -k --by --per --subset --fields -f --keep --columns",
            "dedup compares whole lines; for one row of each key, use `sort --per COLS --top 1`",
        ),
        ("--count -c", "to count the copies of each row, use `aggregate --by COLS --count`"),
        (
            "--csv --delimiter",
            "dedup and merge compare whole lines, so they need no delimiter; --header keeps the first",
        ),
    ];

    fn needs(&self) -> Result<Needs> {
        if self.header { create_header_format().needs(&[]) } else { Ok(Needs::default()) }
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let (lines, header) = if self.header {
            let header_matching = if self.trim { HeaderMatching::SkipTrimmed } else { HeaderMatching::Skip };
            let table = Table::without_columns(&create_header_format(), facts.starts(0))?;
            let table = table.with_header_matching(header_matching);
            let header = table.get_header_text().map(|header| self.normalize_line(header.into()).to_vec());
            (table.map(|row, out| self.emit_line(row.text(), out)), header)
        } else {
            (Steps::map(|lines, out| lines.each(|line| self.emit_line(line, out))), None)
        };
        Ok(lines.reduce(|line, _, out| out.end_row_with(line)).with_header(header))
    }
}

/// Every line but the header is kept, so there is no footer to check for.
fn create_header_format() -> Format {
    Format { header: true, skip_footer: Some(0), ..Format::default() }
}

impl Dedup {
    #[inline]
    fn normalize_line<'a>(&self, line: Text<'a>) -> Text<'a> {
        if self.trim { line.trim() } else { line }
    }

    #[inline(always)]
    fn emit_line(&self, line: Text, out: &mut Emitter<()>) -> Result<()> {
        let line = self.normalize_line(line);
        if !line.is_empty() {
            out.emit(line, &());
        }
        Ok(())
    }
}
