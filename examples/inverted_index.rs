use mapline::{Emitter, Job, Lines, Output, Result, Rows, Text};

/// Prints each word with the files that hold it, and how often: `word<TAB>a.txt:2<TAB>b.txt:1`
#[derive(clap::Args)]
struct InvertedIndex {}

impl Job for InvertedIndex {
    type Value = [u8];

    fn map(&self, lines: Lines, out: &mut Emitter<[u8]>) -> Result<()> {
        let file = lines.source().file_name();
        lines.each(|line| {
            line.words().for_each(|word| out.emit(word, file));
            Ok(())
        })
    }

    fn reduce(&self, word: Text, files: Rows, out: &mut Output) -> Result<()> {
        out.push(word);
        files.each_distinct(|file, count| {
            out.push("\t").push(file).push(":").push_number(count);
            Ok(())
        })?;
        out.end_row()
    }
}

fn main() -> std::process::ExitCode {
    mapline::main::<InvertedIndex>("inverted_index")
}
