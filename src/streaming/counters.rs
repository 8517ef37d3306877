//! [`UserCounters`]: the counters that a job's programs report, within Hadoop's limits.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::java::decode_utf8;
use crate::hadoop::job_conf::JobConf;
use crate::util::error::{fault, write_stderr};

const MAX_COUNTER_COUNT: &str = "mapreduce.job.counters.max";
const MAX_GROUP_COUNT: &str = "mapreduce.job.counters.groups.max";

/// A limit on the number of counters or groups.
struct CountLimit {
    setting_name: &'static str,
    max_count: usize,
    /// How many of `max_count` Hadoop uses itself.
    reserved_count: usize,
}

impl CountLimit {
    fn from_conf(conf: &JobConf, setting_name: &'static str, default: u64, reserved_count: usize) -> Result<Self> {
        Ok(Self { setting_name, max_count: conf.get_integer(setting_name, default)? as usize, reserved_count })
    }

    fn check_count(&self, count: usize, noun: &str) -> Result<()> {
        let Self { setting_name, max_count, reserved_count } = self;
        if count + reserved_count > *max_count {
            let message =
                format!("the job has more than {max_count} {noun}, including {reserved_count} of Hadoop's own");
            bail!(fault(message, format!("use fewer, or raise the limit with -D {setting_name}=N")));
        }
        Ok(())
    }
}

pub struct UserCounters {
    /// The values, by group name and counter name.
    groups: BTreeMap<String, BTreeMap<String, i64>>,
    counter_count: usize,
    counter_limit: CountLimit,
    group_limit: CountLimit,
    max_group_name_length: usize,
    max_counter_name_length: usize,
}

impl UserCounters {
    pub fn new(conf: &JobConf, reducer_count: usize) -> Result<Self> {
        // Three of Hadoop's groups count toward the limits: those of the input and the output format, with one counter
        // each, and "Shuffle Errors" with six, which only a reduce task creates.
        let (reserved_group_count, reserved_counter_count) = if reducer_count == 0 { (2, 2) } else { (3, 8) };
        Ok(Self {
            groups: BTreeMap::new(),
            counter_count: 0,
            counter_limit: CountLimit::from_conf(conf, MAX_COUNTER_COUNT, 120, reserved_counter_count)?,
            group_limit: CountLimit::from_conf(conf, MAX_GROUP_COUNT, 50, reserved_group_count)?,
            max_group_name_length: conf.get_integer("mapreduce.job.counters.group.name.max", 128)? as usize,
            max_counter_name_length: conf.get_integer("mapreduce.job.counters.counter.name.max", 64)? as usize,
        })
    }

    /// Adds `amount` to a counter. Fails if a new counter exceeds a limit.
    pub fn increment_counter(&mut self, group_name: &[u8], counter_name: &[u8], amount: i64) -> Result<()> {
        let group = self.groups.entry(truncate_name(group_name, self.max_group_name_length)).or_default();
        let value = group.entry(truncate_name(counter_name, self.max_counter_name_length)).or_insert_with(|| {
            self.counter_count += 1;
            0
        });
        *value = value.wrapping_add(amount);
        self.group_limit.check_count(self.groups.len(), "counter groups")?;
        self.counter_limit.check_count(self.counter_count, "counters")
    }

    /// Prints the counters on standard error, in Hadoop's layout.
    pub fn print_totals(&self) {
        if self.counter_count > 0 {
            write_stderr(format_args!("Counters: {}", self.counter_count));
        }
        for (group_name, counters) in &self.groups {
            write_stderr(format_args!("\t{group_name}"));
            for (counter_name, value) in counters {
                write_stderr(format_args!("\t\t{counter_name}={value}"));
            }
        }
    }
}

/// Hadoop truncates a name of more than `max_length` UTF-16 code units to one unit less than that.
fn truncate_name(name: &[u8], max_length: usize) -> String {
    let mut code_units: Vec<_> = decode_utf8(name).encode_utf16().collect();
    if code_units.len() > max_length {
        code_units.truncate(max_length.saturating_sub(1));
    }
    String::from_utf16_lossy(&code_units)
}
