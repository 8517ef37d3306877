//! Reads the records of another process: decodes data records and packs, and processes control records.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::mem;
use std::sync::Mutex;

use anyhow::{Result, anyhow, bail};
use foldhash::quality::FixedState;

use super::Engine;
use super::job_options::JobOptions;
use crate::engine::input::lines::Lines;
use crate::engine::steps::emit::RecordDecoder;
use crate::engine::steps::facts::Facts;
use crate::engine::wire::control::{ControlRecordKind, deserialize_value};
use crate::engine::wire::facts::SerializedStart;
use crate::engine::wire::records::{RECORDS_READ, decompress_pack, split_record};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::escape::unescape;
use crate::util::error::fault;

/// The state that all [`RecordReader`]s of a process share.
pub struct ReaderContext<'a> {
    engine: &'a Engine<'a>,
    /// Whether this process may be Hadoop's `-combiner`, whose output is read as records again.
    pub is_combiner: bool,
    received: Mutex<ReceivedMetadata>,
}

/// What the control records so far have contained.
struct ReceivedMetadata {
    /// The process's own facts, with the mappers' starts.
    facts: Facts,
    /// A hash of the name of each file in a file set, to detect a file that two mappers have read.
    file_name_hashes: HashSet<u64>,
    has_options: bool,
}

impl<'a> ReaderContext<'a> {
    pub fn new(engine: &'a Engine<'a>) -> Self {
        let received =
            ReceivedMetadata { facts: engine.facts.clone(), file_name_hashes: HashSet::new(), has_options: false };
        Self { engine, is_combiner: false, received: Mutex::new(received) }
    }

    /// The process's facts, with the starts that were received so far.
    pub fn get_facts(&self) -> Facts {
        self.received.lock().unwrap().facts.clone()
    }

    /// Whether any mapper has sent its options.
    pub fn has_mapper_options(&self) -> bool {
        self.received.lock().unwrap().has_options
    }

    fn receive_options(&self, mapper_options: &JobOptions) -> Result<()> {
        self.received.lock().unwrap().has_options = true;
        self.engine.options.check_shared_options(mapper_options)?;
        self.engine.options.check_map_options(mapper_options)
    }

    fn receive_start(&self, start: SerializedStart) -> Result<()> {
        let start = start.into_start();
        let source = start.source();
        let mut received = self.received.lock().unwrap();
        if source.get_set_mask() != 0 {
            let hash = FixedState::default().hash_one((source.get_label_path(), source.get_set_mask()));
            if !received.file_name_hashes.insert(hash) {
                let hint = "name it in only one -input: its mapper emits records for every table that it belongs to";
                bail!(fault(format!("{} was read twice", source.label()), hint));
            }
        }
        received.facts.add_start(start);
        Ok(())
    }
}

/// One thread's reader of records.
pub struct RecordReader<'a> {
    context: &'a ReaderContext<'a>,
    decoder: Box<dyn RecordDecoder + 'a>,
    unescaped_key: Buffer,
    unescaped_value: Buffer,
    decompressed_pack: Buffer,
    /// The number of data records that are not yet added to the counter.
    record_count: u64,
}

impl<'a> RecordReader<'a> {
    pub fn new(context: &'a ReaderContext<'a>, decoder: Box<dyn RecordDecoder + 'a>) -> Self {
        let [unescaped_key, unescaped_value, decompressed_pack] = Default::default();
        Self { context, decoder, unescaped_key, unescaped_value, decompressed_pack, record_count: 0 }
    }

    pub fn read_block(&mut self, lines: Lines) -> Result<()> {
        for line in lines.iter_lines() {
            self.read_record(&lines, line)?;
        }
        self.finish_block()
    }

    /// Processes `line`, which is one of `lines`.
    #[inline(always)]
    pub fn read_record(&mut self, lines: &Lines, line: Text) -> Result<()> {
        let (key, value) = split_record(line);
        let result = match ControlRecordKind::from_key(&key) {
            _ if self.context.is_combiner && key.iter().any(u8::is_ascii_control) => Err(fault(
                "a combiner cannot pass on packs, or keys with control bytes",
                "drop -combiner: mappers combine",
            )),
            Ok(None) => self.read_data_record(key, value),
            Ok(Some(ControlRecordKind::Failure)) => {
                // The message has the location that matters: the one in the mapper's input.
                let message = unescape(value, &mut self.unescaped_value)?;
                return Err(anyhow!("the mapper failed: {}", String::from_utf8_lossy(&message)));
            }
            Ok(Some(ControlRecordKind::Options)) => {
                deserialize_value(&value).and_then(|options| self.context.receive_options(&options))
            }
            Ok(Some(ControlRecordKind::Schema)) => {
                deserialize_value(&value).and_then(|start| self.context.receive_start(start))
            }
            Ok(Some(ControlRecordKind::Pack)) => self.read_pack(value),
            Err(error) => Err(error),
        };
        result.map_err(|error| lines.locate_error(line, error))
    }

    /// Updates the counter, and fails if the shuffle could not store a record.
    pub fn finish_block(&mut self) -> Result<()> {
        self.context.engine.budget.counters.add(RECORDS_READ, mem::take(&mut self.record_count));
        self.decoder.take_error()
    }

    /// Forwards all records so far to the decoder's sink.
    pub fn flush(&mut self) -> Result<()> {
        self.decoder.flush()
    }

    #[inline(always)]
    fn read_data_record(&mut self, key: Text, value: Text) -> Result<()> {
        self.record_count += 1;
        self.decoder.emit_record(unescape(key, &mut self.unescaped_key)?, unescape(value, &mut self.unescaped_value)?)
    }

    fn read_pack(&mut self, escaped_pack: Text) -> Result<()> {
        let mut buffer = mem::take(&mut self.decompressed_pack);
        for line in decompress_pack(&unescape(escaped_pack, &mut self.unescaped_value)?, &mut buffer)? {
            let (key, value) = split_record(line);
            self.read_data_record(key, value)?;
        }
        self.decompressed_pack = buffer;
        Ok(())
    }
}
