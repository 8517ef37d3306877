use mapline::Entry;
use mapline::jobs::{Aggregate, Common, Dedup, Join, Mutual, Sort, WordCount};

fn main() -> std::process::ExitCode {
    mapline::driver_main(&[
        Entry::of::<WordCount>("wordcount"),
        Entry::of::<Dedup>("dedup"),
        Entry::of::<Dedup>("merge"),
        Entry::of::<Join>("join"),
        Entry::of::<Mutual>("mutual"),
        Entry::of::<Common>("common"),
        Entry::of::<Aggregate>("aggregate"),
        Entry::of::<Sort>("sort"),
    ])
}
