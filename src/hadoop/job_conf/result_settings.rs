//! The settings that can change the result of a Streaming job.
//!
//! They are taken from `mapred-default.xml` and from the source of Streaming, at Hadoop 3.4.2. The settings whose right
//! value depends on the job (reducer count, input format, output compression) are in `submit::settings`.

use super::value::SettingValue::{self, Boolean, Class, Integer, Text, Unset};

pub struct ResultSetting {
    pub name: &'static str,
    /// The value that gives the same result as Hadoop's default.
    pub neutral_value: SettingValue,
    pub effect: Effect,
}

/// What a value other than the neutral one does.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// Records are dropped, and the job still succeeds.
    DropsRecords,
    /// Records are partitioned, sorted, combined or split into key and value differently.
    ChangesShuffle,
    /// The job reads other records, writes other files, or reports its outcome differently.
    ChangesJob,
    /// The client computes other splits, or rejects the job. A task's value says nothing about the client's.
    ChangesSplits,
    /// Like [`Self::ChangesJob`], but Streaming always assigns this setting, so only a `<final>` value has an effect.
    ReplacesStreamingClass,
}

const TEXT_COMPARATOR: SettingValue = Class("org.apache.hadoop.io.Text$Comparator");
const TEXT_INPUT_WRITER: SettingValue = Class("org.apache.hadoop.streaming.io.TextInputWriter");

const fn define(name: &'static str, neutral_value: SettingValue, effect: Effect) -> ResultSetting {
    ResultSetting { name, neutral_value, effect }
}

#[rustfmt::skip]
pub const RESULT_SETTINGS: &[ResultSetting] = {
    use Effect::{ChangesJob, ChangesShuffle, ChangesSplits, DropsRecords, ReplacesStreamingClass};
    &[
        define("mapreduce.input.linerecordreader.line.maxlength", Integer(i32::MAX as i64), DropsRecords),
        define("mapreduce.map.failures.maxpercent", Integer(0), DropsRecords),
        define("mapreduce.reduce.failures.maxpercent", Integer(0), DropsRecords),
        define("mapreduce.map.skip.maxrecords", Integer(0), DropsRecords),
        define("mapreduce.reduce.skip.maxgroups", Integer(0), DropsRecords),
        // Streaming stops reading a process's output this long after the process exits. 0 means never.
        define("stream.joindelay.milli", Integer(0), DropsRecords),
        // After this many output records, Streaming ignores a failed write to the mapper and skips its remaining input.
        define("stream.minRecWrittenToEnableSkip_", Integer(i64::MAX), DropsRecords),

        define("mapred.partitioner.class", Class("org.apache.hadoop.mapred.lib.HashPartitioner"), ChangesShuffle),
        define("mapreduce.job.partitioner.class", Unset, ChangesShuffle),
        define("mapreduce.job.output.key.comparator.class", TEXT_COMPARATOR, ChangesShuffle),
        define("mapreduce.job.output.group.comparator.class", TEXT_COMPARATOR, ChangesShuffle),
        define("mapred.combiner.class", Class("org.apache.hadoop.mapred.lib.IdentityReducer"), ChangesShuffle),
        define("mapreduce.job.combine.class", Unset, ChangesShuffle),
        define("mapreduce.job.combiner.group.comparator.class", TEXT_COMPARATOR, ChangesShuffle),
        define("stream.num.map.output.key.fields", Integer(1), ChangesShuffle),
        define("stream.map.output.field.separator", Text("\t"), ChangesShuffle),
        define("stream.reduce.input.field.separator", Text("\t"), ChangesShuffle),
        define("stream.map.output", Text("text"), ChangesShuffle),
        define("stream.reduce.input", Text("text"), ChangesShuffle),
        define(
            "stream.io.identifier.resolver.class",
            Class("org.apache.hadoop.streaming.io.IdentifierResolver"),
            ChangesShuffle,
        ),

        // Not `DropsRecords`: a task that failed because of this setting would be the very failure that Hadoop ignores.
        define("stream.non.zero.exit.is.failure", Boolean(true), ChangesJob),
        define("stream.map.input", Text("text"), ChangesJob),
        define("stream.map.input.field.separator", Text("\t"), ChangesJob),
        define("stream.stderr.reporter.prefix", Text("reporter:"), ChangesJob),
        define("textinputformat.record.delimiter", Unset, ChangesJob),
        define("mapreduce.input.pathFilter.class", Unset, ChangesJob),
        define("mapreduce.job.inputformat.class", Unset, ChangesJob),
        define("mapreduce.job.outputformat.class", Unset, ChangesJob),
        define("mapreduce.job.committer.setup.cleanup.needed", Boolean(true), ChangesJob),
        define("mapreduce.fileoutputcommitter.marksuccessfuljobs", Boolean(true), ChangesJob),

        define("mapreduce.input.fileinputformat.split.minsize.per.node", Integer(0), ChangesSplits),
        define("mapreduce.input.fileinputformat.split.minsize.per.rack", Integer(0), ChangesSplits),

        define("stream.map.input.writer.class", TEXT_INPUT_WRITER, ReplacesStreamingClass),
        define("stream.reduce.input.writer.class", TEXT_INPUT_WRITER, ReplacesStreamingClass),
        define(
            "stream.map.output.reader.class",
            Class("org.apache.hadoop.streaming.io.TextOutputReader"),
            ReplacesStreamingClass,
        ),
        define("mapred.output.format.class", Class("org.apache.hadoop.mapred.TextOutputFormat"), ReplacesStreamingClass),
    ]
};
