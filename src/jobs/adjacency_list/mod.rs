//! The input and output that `mutual` and `common` share: adjacency lists (`USER:NAME,NAME`) and pairs of users.

mod normalize;
mod parser;
mod weighted_edges;

use std::hint::select_unpredictable;

use anyhow::{bail, ensure};

use crate::{Buffer, Cells, Chain, Delimiter, Emitter, Needs, Preamble, REDUCE_OPTIONS, Result, Steps, Text, Value};
use parser::{COMMENT_PREFIX, ListParser};
use weighted_edges::check_for_weighted_edges;

/// The options of a job that reads adjacency lists and prints pairs of users.
#[derive(clap::Args)]
pub struct GraphOptions {
    #[command(flatten)]
    parser: ListParser,

    /// The delimiter between the two names of a pair [default: -]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = REDUCE_OPTIONS)]
    output_delimiter: Option<Delimiter>,
}

impl GraphOptions {
    pub fn get_needs(&self) -> Needs {
        Needs { preamble: Preamble { lines: 0, comment: Some(COMMENT_PREFIX.into()) }, ..Needs::default() }
    }

    /// Starts a job with a mapper that calls `map_edge(follower, followee, out)` for each edge except self-loops.
    pub fn map_edges<'a, V: Value + ?Sized>(
        &'a self,
        mut map_edge: impl FnMut(Text, Text, &mut Emitter<V>) + Clone + Sync + 'a,
    ) -> Chain<'a, V> {
        let mut normalized_line = Buffer::default();
        let chain = Steps::map(move |lines, out| {
            lines.each(|line| {
                let Some(list) = self.parser.parse_line(line, &mut normalized_line)? else { return Ok(()) };
                for followee in list.iter_followees() {
                    if list.user.compare(followee).is_ne() {
                        map_edge(list.user, followee, out);
                    }
                }
                Ok(())
            })
        });
        chain.with_heading(|file_head| {
            check_for_weighted_edges(&self.parser, file_head)?;
            let header_line_count = 0;
            Ok(header_line_count)
        })
    }

    /// Appends the two names in `pair_key` to `out`, with the output delimiter between them.
    #[inline(always)]
    pub fn write_pair(&self, pair_key: Text, out: &mut Buffer) -> Result<()> {
        let mut names = Cells::read(pair_key);
        for suffix in [Delimiter::or(&self.output_delimiter, b"-"), b""] {
            let Some(name) = names.next_field()? else { bail!("the key is not two names") };
            out.push(name).push(suffix);
        }
        ensure!(names.next_field()?.is_none(), "the key is not two names");
        Ok(())
    }
}

/// Two users in byte order of their names, which is their order in a key.
#[derive(Clone, Copy)]
pub struct UserPair<'a> {
    first: Text<'a>,
    second: Text<'a>,
    /// Whether `first` is the second argument of [`UserPair::new`].
    pub is_swapped: bool,
}

impl<'a> UserPair<'a> {
    #[inline(always)]
    pub fn new(left: Text<'a>, right: Text<'a>) -> Self {
        // The order is random, so a branch would be mispredicted for every second pair.
        let is_swapped = left.compare(right).is_gt();
        let first = select_unpredictable(is_swapped, right, left);
        let second = select_unpredictable(is_swapped, left, right);
        Self { first, second, is_swapped }
    }

    /// Appends the composite key of the pair to `out`.
    #[inline(always)]
    pub fn write_key(self, out: &mut Buffer) {
        Cells::write_pair(self.first, self.second, out);
    }
}
