//! [`Job`] and [`Program`]: the two traits with which a job is defined.

use anyhow::Result;

use super::Steps;
use super::emit::Emitter;
use super::facts::{Facts, Needs};
use super::value::Value;
use crate::engine::input::lines::Lines;
use crate::engine::output::rows::Output;
use crate::text::Text;

/// The `help_heading` of an option that only a mapper uses. A reducer accepts it too, but omits it from `--help`.
pub const MAP_OPTIONS: &str = "Input options";
/// The `help_heading` of an option that only a reducer uses. A mapper accepts it too, but omits it from `--help`.
pub const REDUCE_OPTIONS: &str = "Output options";

/// The values that [`Job::reduce`] receives for one key: a reference to a [`Fold`](crate::Fold), or [`Rows`](crate::Rows).
pub type Group<'a, J> = <<J as Job>::Value as Value>::Group<'a>;

/// A job with one map and one reduce function. Its fields are its command-line options, and its doc comment is its
/// `--help` text.
#[doc(alias = "Mapper", alias = "Reducer")]
pub trait Job: clap::Args + Sync + 'static {
    /// The type of the map output values: a [`Fold`](crate::Fold), whose values are combined, or `[u8]`, whose values
    /// are sorted.
    type Value: Value + ?Sized;

    /// The options of the example in `--help`.
    const EXAMPLE: &str = "";

    /// Emits the records for a block of lines. The records of a line may depend on the line and its file, but not on
    /// other lines, because block boundaries differ between execution modes.
    fn map(&self, lines: Lines<'_>, out: &mut Emitter<'_, Self::Value>) -> Result<()>;

    /// Writes the rows of one key. The output is in byte order of the keys.
    fn reduce(&self, key: Text<'_>, values: Group<'_, Self>, out: &mut Output<'_>) -> Result<()>;
}

/// A job that builds its [`Steps`] from its options and from metadata such as a table's header. Every [`Job`] implements
/// this trait.
pub trait Program: clap::Args + Sync + 'static {
    /// The options of the example in `--help`.
    const EXAMPLE: &str = "";

    /// The input paths of that example.
    const EXAMPLE_INPUTS: &str = "in.txt";

    /// Hints for options that users may expect but that the job does not have. Each entry is a space-separated list of
    /// options, and the hint to print for them.
    #[doc(alias = "option_hints")]
    const ELSEWHERE: &[(&str, &str)] = &[];

    /// Validates the options, and requests the metadata for [`Program::steps`]. An error is a usage error.
    fn needs(&self) -> Result<Needs> {
        Ok(Needs::default())
    }

    /// Builds the steps. Every process calls this, possibly also before it has any [`Facts::starts`]. So the starts may
    /// change what the steps do, but not their number or their value types.
    fn steps(&self, facts: &Facts) -> Result<Steps<'_>>;
}

impl<J: Job> Program for J {
    const EXAMPLE: &str = <J as Job>::EXAMPLE;

    fn steps(&self, _: &Facts) -> Result<Steps<'_>> {
        Ok(Steps::map::<J::Value>(|lines, out| self.map(lines, out)).reduce(
            #[inline(always)]
            |key, values, out| self.reduce(key, values, out),
        ))
    }
}
