use mapline::{Emitter, Facts, Program, Result, Steps};

/// Prints how many words occur once, twice, and so on: `times<TAB>words`
#[derive(clap::Args)]
struct CountOfCounts {}

impl Program for CountOfCounts {
    fn steps(&self, _: &Facts) -> Result<Steps<'_>> {
        let words = Steps::map::<u64>(|lines, out| {
            lines.each(|line| {
                line.words().for_each(|word| out.emit(word, &1));
                Ok(())
            })
        });
        let counts = words.then(|_word, times, out: &mut Emitter<u64>| {
            // Keys sort by their bytes, so the most significant goes first.
            out.emit(&times.to_be_bytes(), &1);
            Ok(())
        });
        Ok(counts.reduce(|times, words, out| {
            write!(out, "{}\t{words}", u64::from_be_bytes(times[..].try_into()?));
            out.end_row()
        }))
    }
}

fn main() -> std::process::ExitCode {
    mapline::main::<CountOfCounts>("count_of_counts")
}
