//! A job with the edge cases of the public API: unusual options, a side file, a growing fold, and a cleared output row.

use std::collections::BTreeSet;
use std::path::PathBuf;

use mapline::{Buffer, Facts, Fold, Needs, Program, Result, Steps, Text};

/// Prints the options, and each first word with its number of distinct second words
#[derive(clap::Args)]
struct EdgeCaseJob {
    #[arg(short, action = clap::ArgAction::Count)]
    verbose: u8,
    #[arg(long, num_args = 2, allow_negative_numbers = true)]
    range: Vec<i32>,
    #[arg(long)]
    suffix: Option<PathBuf>,
}

#[derive(Clone, Default)]
struct WordSet(BTreeSet<Vec<u8>>);

impl Fold for WordSet {
    fn merge(&mut self, other: &Self) -> Result<()> {
        self.0.extend(other.0.iter().cloned());
        Ok(())
    }

    fn write(&self, out: &mut Buffer) {
        self.0.iter().for_each(|word| _ = out.push(word).push(" "));
    }

    fn read(&mut self, text: Text) -> Result<()> {
        self.0 = text.words().map(|word| word.to_vec()).collect();
        Ok(())
    }
}

impl Program for EdgeCaseJob {
    fn needs(&self) -> Result<Needs> {
        Ok(Needs { side_files: self.suffix.iter().cloned().collect(), ..Needs::default() })
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let suffix =
            self.suffix.as_ref().map(|path| facts.side_file(path)).transpose()?.unwrap_or_default().trim().to_vec();
        let sets = Steps::map::<WordSet>(move |lines, out| {
            lines.each(|line| {
                let words: Vec<_> = line.words().collect();
                out.emit(&[&words[0][..], &suffix].concat(), &WordSet([words[1].to_vec()].into()));
                Ok(())
            })
        });
        Ok(sets.reduce(|word, set: &WordSet, out| {
            out.push("discarded text");
            write!(out.clear().push(word), " {} {} {:?}", set.0.len(), self.verbose, self.range);
            out.end_row()
        }))
    }
}

fn main() -> std::process::ExitCode {
    mapline::main::<EdgeCaseJob>("edge-cases")
}
