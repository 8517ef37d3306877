//! [`StderrLog`]: handles the standard error of a job's programs, which carries counters, status lines and messages.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use bstr::ByteSlice;

use super::counters::UserCounters;
use crate::engine::input::blocks::LineIterator;
use crate::hadoop::job_conf::JobConf;
use crate::util::error::{note, quote_for_display, write_stderr};

/// A message is truncated to this length.
const MAX_MESSAGE_BYTES: usize = 1000;
/// How many messages of a whole job are forwarded to our standard error.
const MAX_FORWARDED_COUNT: usize = 100;
/// How many messages of a program its failure quotes.
const MAX_QUOTED_COUNT: usize = 10;

/// The last messages of one program.
#[derive(Default)]
pub struct RecentMessages(VecDeque<Vec<u8>>);

impl RecentMessages {
    fn push_message(&mut self, message: &[u8]) {
        let oldest = if self.0.len() == MAX_QUOTED_COUNT { self.0.pop_front() } else { None };
        let mut buffer = oldest.unwrap_or_default();
        message.clone_into(&mut buffer);
        self.0.push_back(buffer);
    }

    pub fn to_strings(&self) -> Vec<String> {
        self.0.iter().map(|message| message.to_str_lossy().into()).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CounterId<'a> {
    group_name: &'a [u8],
    counter_name: &'a [u8],
}

/// Shared by all tasks of a job.
pub struct StderrLog {
    /// Starts each line that is a counter or a status.
    reporter_prefix: String,
    counters: Mutex<UserCounters>,
    message_count: AtomicUsize,
}

impl StderrLog {
    pub fn new(conf: &JobConf, reducer_count: usize) -> Result<Self> {
        Ok(Self {
            reporter_prefix: conf.get("stream.stderr.reporter.prefix").unwrap_or("reporter:").into(),
            counters: Mutex::new(UserCounters::new(conf, reducer_count)?),
            message_count: AtomicUsize::new(0),
        })
    }

    /// Handles `lines` of one program, and adds those that are messages to `recent_messages`.
    pub fn consume_lines(&self, lines: LineIterator, recent_messages: &mut RecentMessages) -> Result<()> {
        // A program may increment a counter for each record, so the increments are summed before the lock is taken.
        let mut increments = BTreeMap::<CounterId, i64>::new();
        for line in lines.map(|line| line.bytes()) {
            let Some(report) = line.strip_prefix(self.reporter_prefix.as_bytes()) else {
                let message = &line[..line.len().min(MAX_MESSAGE_BYTES)];
                self.forward_message(message);
                recent_messages.push_message(message);
                continue;
            };
            if let Some((counter_id, amount)) = parse_increment(report) {
                let sum = increments.entry(counter_id).or_default();
                *sum = sum.wrapping_add(amount);
            } else if !report.starts_with(b"status:") {
                note(format_args!(
                    "{} is not {}counter:GROUP,NAME,AMOUNT",
                    quote_for_display(line),
                    self.reporter_prefix
                ));
            }
        }
        let mut counters = self.counters.lock().unwrap();
        increments
            .into_iter()
            .try_for_each(|(id, amount)| counters.increment_counter(id.group_name, id.counter_name, amount))
    }

    fn forward_message(&self, message: &[u8]) {
        match self.message_count.fetch_add(1, Ordering::Relaxed) {
            ..MAX_FORWARDED_COUNT => write_stderr(message.as_bstr()),
            MAX_FORWARDED_COUNT => {
                write_stderr("mapline: note: further lines of the programs' standard error are omitted")
            }
            _ => {}
        }
    }

    pub fn print_counters(&self) {
        self.counters.lock().unwrap().print_totals();
    }
}

/// Parses `counter:GROUP,NAME,AMOUNT`. Like Java's `split`, it ignores trailing commas.
fn parse_increment(report: &[u8]) -> Option<(CounterId<'_>, i64)> {
    let mut fields = report.strip_prefix(b"counter:")?.trim_ascii().split(|&byte| byte == b',');
    let counter_id = CounterId { group_name: fields.next()?, counter_name: fields.next()? };
    let amount = fields.next()?.to_str().ok()?.parse().ok()?;
    fields.all(<[u8]>::is_empty).then_some((counter_id, amount))
}
