//! `mutual`: the pairs of users who follow each other.

use anyhow::bail;

use super::adjacency_list::{GraphOptions, UserPair};
use crate::{Buffer, Facts, Fold, Needs, Program, Result, Steps, Text, quote_for_display};

/// Finds users who follow each other in lines like `A:B,C`, and prints `A-B`; for "mutual friends", see `common`
#[derive(clap::Args)]
pub struct Mutual {
    #[command(flatten)]
    graph: GraphOptions,
}

impl Program for Mutual {
    const EXAMPLE: &str = "--output-delimiter ,";
    const ELSEWHERE: &[(&str, &str)] = &[("--count --pairs --common", "for whom two users both follow, use `common`")];

    fn needs(&self) -> Result<Needs> {
        Ok(self.graph.get_needs())
    }

    fn steps(&self, _: &Facts) -> Result<Steps<'_>> {
        let pairs = self.graph.map_edges::<Directions>(|follower, followee, out| {
            let pair = UserPair::new(follower, followee);
            let direction = if pair.is_swapped { Directions::BACKWARD } else { Directions::FORWARD };
            // `emit_with` calls this closure from two sites, so the compiler would not inline it.
            out.emit_with(
                #[inline(always)]
                |key| pair.write_key(key),
                &direction,
            );
        });
        let is_mutual = |&directions: &Directions| directions == Directions::BOTH;
        Ok(pairs.reduce_having(is_mutual, |pair_key, _, out| {
            self.graph.write_pair(pair_key, out)?;
            out.end_row()
        }))
    }
}

/// A bit set of the edges between a pair of users. A record contains it as one decimal digit.
#[derive(Clone, Copy, Default, PartialEq)]
struct Directions(u8);

impl Directions {
    /// The first user follows the second.
    const FORWARD: Self = Self(1);
    /// The second user follows the first.
    const BACKWARD: Self = Self(2);
    const BOTH: Self = Self(3);
}

impl Fold for Directions {
    fn merge(&mut self, other: &Self) -> Result<()> {
        self.0 |= other.0;
        Ok(())
    }

    fn write(&self, out: &mut Buffer) {
        out.push_byte(b'0' + self.0);
    }

    fn read(&mut self, text: Text) -> Result<()> {
        let [digit @ b'1'..=b'3'] = *text else { bail!("the value {} is not 1, 2 or 3", quote_for_display(&text)) };
        self.0 = digit - b'0';
        Ok(())
    }
}
