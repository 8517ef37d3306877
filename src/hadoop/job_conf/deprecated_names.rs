//! Deprecated setting names. Hadoop accepts both names, but a setting that is given under both may get either value.

/// The current and the deprecated name of each setting that mapline reads or sets, or that Streaming programs often use.
const RENAMED_SETTINGS: &[(&str, &str)] = &[
    ("fs.defaultFS", "fs.default.name"),
    ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive"),
    ("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"),
    ("mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size"),
    ("mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size"),
    ("mapreduce.input.fileinputformat.split.minsize.per.node", "mapred.min.split.size.per.node"),
    ("mapreduce.input.fileinputformat.split.minsize.per.rack", "mapred.min.split.size.per.rack"),
    ("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line"),
    ("mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"),
    ("mapreduce.input.linerecordreader.line.maxlength", "mapred.linerecordreader.maxlength"),
    ("mapreduce.input.pathFilter.class", "mapred.input.pathFilter.class"),
    ("mapreduce.job.cache.archives", "mapred.cache.archives"),
    ("mapreduce.job.cache.files", "mapred.cache.files"),
    ("mapreduce.job.combine.class", "mapreduce.combine.class"),
    ("mapreduce.job.committer.setup.cleanup.needed", "mapred.committer.job.setup.cleanup.needed"),
    ("mapreduce.job.counters.max", "mapreduce.job.counters.limit"),
    ("mapreduce.job.id", "mapred.job.id"),
    ("mapreduce.job.inputformat.class", "mapreduce.inputformat.class"),
    ("mapreduce.job.maps", "mapred.map.tasks"),
    ("mapreduce.job.name", "mapred.job.name"),
    ("mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"),
    ("mapreduce.job.output.key.class", "mapred.output.key.class"),
    ("mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"),
    ("mapreduce.job.outputformat.class", "mapreduce.outputformat.class"),
    ("mapreduce.job.partitioner.class", "mapreduce.partitioner.class"),
    ("mapreduce.job.queuename", "mapred.job.queue.name"),
    ("mapreduce.job.reduces", "mapred.reduce.tasks"),
    ("mapreduce.job.user.name", "user.name"),
    ("mapreduce.job.working.dir", "mapred.working.dir"),
    ("mapreduce.map.env", "mapred.map.child.env"),
    ("mapreduce.map.failures.maxpercent", "mapred.max.map.failures.percent"),
    ("mapreduce.map.input.file", "map.input.file"),
    ("mapreduce.map.input.length", "map.input.length"),
    ("mapreduce.map.input.start", "map.input.start"),
    ("mapreduce.map.output.key.class", "mapred.mapoutput.key.class"),
    ("mapreduce.map.output.key.field.separator", "map.output.key.field.separator"),
    ("mapreduce.map.skip.maxrecords", "mapred.skip.map.max.skip.records"),
    ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress"),
    ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"),
    ("mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type"),
    ("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"),
    ("mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"),
    ("mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"),
    ("mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"),
    ("mapreduce.reduce.env", "mapred.reduce.child.env"),
    ("mapreduce.reduce.failures.maxpercent", "mapred.max.reduce.failures.percent"),
    ("mapreduce.reduce.input.buffer.percent", "mapred.job.reduce.input.buffer.percent"),
    ("mapreduce.reduce.skip.maxgroups", "mapred.skip.reduce.max.skip.groups"),
    ("mapreduce.task.attempt.id", "mapred.task.id"),
    ("mapreduce.task.id", "mapred.tip.id"),
    ("mapreduce.task.ismap", "mapred.task.is.map"),
    ("mapreduce.task.partition", "mapred.task.partition"),
    ("mapreduce.task.timeout", "mapred.task.timeout"),
];

/// The current name of the setting `name`, which is `name` itself unless that is deprecated.
pub fn get_current_name(name: &str) -> &str {
    let renamed = RENAMED_SETTINGS.iter().find(|(_, deprecated_name)| *deprecated_name == name);
    renamed.map_or(name, |(current_name, _)| current_name)
}

pub fn get_deprecated_name(name: &str) -> Option<&'static str> {
    let renamed = RENAMED_SETTINGS.iter().find(|(current_name, _)| *current_name == name);
    renamed.map(|&(_, deprecated_name)| deprecated_name)
}
