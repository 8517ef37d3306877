//! `common`: for each pair of users, the users that both follow.
//!
//! The first step groups the edges by followee, and emits that followee for each pair of its followers. The second
//! step groups by pair.

use super::adjacency_list::{GraphOptions, UserPair};
use crate::{Buffer, Cells, Emitter, Facts, Needs, Output, Program, Result, Rows, Steps, Text};

/// A value of the second step that represents one edge between the two users. It sorts before every name.
const EDGE_MARKER: &[u8] = b"";

/// Finds the common friends of each two users in lines like `A:B,C`, and prints `A-B<TAB>C,D`; for users who follow
/// each other, see `mutual`
#[derive(clap::Args)]
pub struct Common {
    /// Keep only the pairs of users who follow each other (friends), or where neither follows the other (strangers)
    #[arg(long, value_name = "FILTER")]
    pairs: Option<PairFilter>,

    /// Print the number of common friends instead of their names
    #[arg(long)]
    count: bool,

    #[command(flatten)]
    graph: GraphOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PairFilter {
    Friends,
    Strangers,
}

impl PairFilter {
    /// Returns the number of edges that the two users of a pair must have between them.
    fn get_edge_count(self) -> u8 {
        match self {
            Self::Friends => 2,
            Self::Strangers => 0,
        }
    }
}

impl Program for Common {
    const EXAMPLE: &str = "--pairs strangers --count";

    fn needs(&self) -> Result<Needs> {
        Ok(Needs { same_options: true, ..self.graph.get_needs() })
    }

    fn steps(&self, _: &Facts) -> Result<Steps<'_>> {
        let mut pair_key = Buffer::default();
        Ok(self
            .graph
            .map_edges::<[u8]>(|follower, followee, out| out.emit(followee, follower))
            .then(move |followee, followers, out| self.emit_pairs(followee, followers, &mut pair_key, out))
            .reduce(|pair_key, values, out| self.write_row(pair_key, values, out)))
    }
}

impl Common {
    /// Emits `followee` for each pair of its `followers`, and under `--pairs` an [`EDGE_MARKER`] for each edge.
    fn emit_pairs(&self, followee: Text, followers: Rows, key: &mut Buffer, out: &mut Emitter<[u8]>) -> Result<()> {
        let mut previous_followers = out.spool();
        followers.each_distinct(|follower, _| {
            if self.pairs.is_some() {
                UserPair::new(follower, followee).write_key(key.clear());
                out.emit(key.text(), EDGE_MARKER);
            }
            // The followers are sorted, so each previous one is the first name of its pair.
            previous_followers.each(|previous_follower| {
                Cells::write_pair(previous_follower, follower, key.clear());
                out.emit(key.text(), followee);
                Ok(())
            })?;
            previous_followers.push(follower)
        })
    }

    /// Writes the row of one pair, unless `--pairs` excludes it. `values` are its edge markers, then its common friends.
    fn write_row(&self, pair_key: Text, values: Rows, out: &mut Output) -> Result<()> {
        let mut edge_count = 0;
        let mut friend_count = 0;
        values.each(|value| {
            if *value == *EDGE_MARKER {
                edge_count += 1;
                return Ok(());
            }
            if self.pairs.is_some_and(|filter| filter.get_edge_count() != edge_count) {
                return Ok(());
            }
            if friend_count == 0 {
                self.graph.write_pair(pair_key, out)?;
            }
            if !self.count {
                out.push_byte(if friend_count == 0 { b'\t' } else { b',' }).push(value);
                // The list can be larger than the memory limit.
                out.pass_on()?;
            }
            friend_count += 1;
            Ok(())
        })?;
        if friend_count == 0 {
            return Ok(());
        }
        if self.count {
            out.push_byte(b'\t').push_number(friend_count);
        }
        out.end_row()
    }
}
