//! [`Steps`]: the type-erased form of a job that the engine runs.
//!
//! A [`program`] declares what it needs to know, receives those [`facts`], and builds its steps from closures. Here
//! each closure is compiled into its loop over a block or a bucket. The engine sees only those loops, and records as
//! bytes.

pub mod emit;
pub mod facts;
pub mod mapper;
pub mod program;
pub mod value;

use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Error, Result};

use crate::engine::input::file_head::Start;
use crate::engine::input::format::InputFormat;
use crate::engine::input::lines::Lines;
use crate::engine::input::reader::BlockIterator;
use crate::engine::output::partition::Parting;
use crate::engine::output::rows::Output;
use crate::engine::shuffle::bucket::Bucket;
use crate::engine::shuffle::entry::SortEntry;
use crate::engine::shuffle::fold::Fold;
use crate::engine::shuffle::groups::SortBuffers;
use crate::engine::shuffle::key_pruner::KeyPruner;
use crate::engine::shuffle::key_set::SharedKeySet;
use crate::text::Text;
use crate::util::counters::Counters;
use crate::util::error::{BrokenPipe, Cancelled, quote_for_display};
use emit::{Emitter, EmitterConfig, RecordDecoder, create_decoder};
use mapper::{ClosureMapper, Mapper};
use value::Value;

/// Maps blocks on one thread, until there are no more.
type MapTask<'a> = dyn Fn(BlockIterator, EmitterConfig) -> Result<()> + Sync + 'a;
/// Reduces buckets to the next step's records on one thread, until there are no more.
type IntermediateReducer<'a> = dyn Fn(&mut dyn Iterator<Item = Bucket>, EmitterConfig) -> Result<()> + Sync + 'a;
/// One thread's reducer of the last step.
pub type BucketReducer<'a> = dyn FnMut(Bucket, &mut Output) -> Result<()> + 'a;
/// See [`Steps::concluding`].
type FinalCheck<'a> = dyn Fn(&Counters, bool) -> Result<()> + Sync + 'a;

/// Describes the shuffle of one step.
#[derive(Clone, Copy)]
pub struct ShuffleSpec {
    pub create_decoder: for<'e> fn(EmitterConfig<'e>) -> Box<dyn RecordDecoder + 'e>,
    pub parting: Parting,
    /// How many of each key's smallest values the reducer gets, if not all.
    pub value_limit: Option<u64>,
}

impl ShuffleSpec {
    fn for_value_type<V: Value + ?Sized>() -> Self {
        Self { create_decoder: create_decoder::<V>, parting: Parting::Hash, value_limit: None }
    }
}

/// Everything that produces records: the mapper, and the reducers of all steps but the last.
pub struct MapPlan<'a> {
    pub input_format: Option<Box<dyn InputFormat + 'a>>,
    pub map: Box<MapTask<'a>>,
    /// The shuffle of each step.
    pub shuffles: Vec<ShuffleSpec>,
    pub intermediate_reducers: Vec<Box<IntermediateReducer<'a>>>,
}

/// A job's pipeline: a mapper, and then one or more steps, each a shuffle and a reducer. The last reducer writes rows;
/// every other one emits the records of the next step. Start with [`Steps::map`].
///
/// Each thread calls its own clone of a closure. So a closure may capture and modify scratch buffers, but its output
/// must not depend on earlier lines or keys.
#[doc(alias = "pipeline")]
pub struct Steps<'a> {
    pub(crate) plan: MapPlan<'a>,
    pub(crate) create_reducer: Box<dyn Fn() -> Box<BucketReducer<'a>> + Sync + 'a>,
    /// The header row with its line feed, or nothing.
    pub(crate) header: Vec<u8>,
    pub(crate) check_counters: Box<FinalCheck<'a>>,
    pub(crate) rows_are_records: bool,
}

/// A builder of [`Steps`], whose last shuffle has values of type `V` and no reducer yet.
#[doc(alias = "builder")]
#[must_use]
pub struct Chain<'a, V: ?Sized> {
    plan: MapPlan<'a>,
    value_type: PhantomData<V>,
}

impl<'a> Steps<'a> {
    /// Starts with a mapper, which is called for each block of lines. For a table, use
    /// [`Table::map`](crate::Table::map).
    pub fn map<V: Value + ?Sized>(
        map: impl FnMut(Lines<'_>, &mut Emitter<'_, V>) -> Result<()> + Clone + Sync + 'a,
    ) -> Chain<'a, V> {
        Self::from_mapper(move || ClosureMapper(map.clone()))
    }

    /// Starts with a stateful mapper. Each thread calls `create_mapper` once.
    pub(crate) fn from_mapper<V: Value + ?Sized, M: Mapper<V>>(
        create_mapper: impl Fn() -> M + Sync + 'a,
    ) -> Chain<'a, V> {
        let key_set = Arc::new(SharedKeySet::default());
        let map_task = move |blocks: BlockIterator, emitter_config: EmitterConfig| {
            let mut mapper = create_mapper();
            let mut out = Emitter::with_key_set(emitter_config, key_set.clone());
            blocks.for_each_block(|lines| mapper.map_block(lines, &mut out).and_then(|()| out.take_error()))?;
            mapper.finish(&mut out)?;
            out.flush()
        };
        let plan = MapPlan {
            input_format: None,
            map: Box::new(map_task),
            shuffles: vec![ShuffleSpec::for_value_type::<V>()],
            intermediate_reducers: Vec::new(),
        };
        Chain { plan, value_type: PhantomData }
    }

    /// Writes `row` as the first line of each part file that has rows.
    pub fn with_header(self, row: Option<impl AsRef<[u8]>>) -> Self {
        Self { header: row.map_or_else(Vec::new, |row| [row.as_ref(), b"\n"].concat()), ..self }
    }

    /// Calls `check` with the counters after the last key; an error fails the job. Its second argument is true if this
    /// process has reduced all keys, and false if it is one of several reducers.
    #[doc(alias = "cleanup", alias = "finalize")]
    pub fn concluding(self, check: impl Fn(&Counters, bool) -> Result<()> + Sync + 'a) -> Self {
        Self { check_counters: Box::new(check), ..self }
    }

    /// Declares that the rows are valid records that reduce to the same rows, so the reducer can be Hadoop's
    /// `-combiner`.
    pub fn rows_are_records(self) -> Self {
        Self { rows_are_records: true, ..self }
    }
}

impl<'a, V: Value + ?Sized> Chain<'a, V> {
    /// Calls `count_header_lines` with the first lines of each file, before the file is mapped. It returns how many of
    /// those lines the mapper skips.
    #[doc(alias = "header", alias = "skip")]
    pub fn with_heading(self, count_header_lines: impl Fn(&Start) -> Result<usize> + Sync + 'a) -> Self {
        assert!(self.plan.input_format.is_none(), "with_heading cannot follow Table::map or another with_heading");
        self.with_input_format(count_header_lines)
    }

    pub(crate) fn with_input_format(mut self, input_format: impl InputFormat + 'a) -> Self {
        self.plan.input_format = Some(Box::new(input_format));
        self
    }

    /// Sets how the keys of the last shuffle are partitioned among several reducers. The default is [`Parting::Hash`].
    #[doc(alias = "partitioner", alias = "partition_by")]
    pub fn parted(mut self, parting: Parting) -> Self {
        self.get_last_shuffle().parting = parting;
        self
    }

    fn get_last_shuffle(&mut self) -> &mut ShuffleSpec {
        self.plan.shuffles.last_mut().expect("a chain has at least one step")
    }

    /// Adds a step: `reduce` gets each key of the last shuffle with its values, and emits the records of a new shuffle.
    pub fn then<W: Value + ?Sized>(
        mut self,
        reduce: impl FnMut(Text<'_>, V::Group<'_>, &mut Emitter<'_, W>) -> Result<()> + Clone + Sync + 'a,
    ) -> Chain<'a, W> {
        let value_limit = self.get_last_shuffle().value_limit.unwrap_or(u64::MAX);
        self.plan.intermediate_reducers.push(Box::new(move |buckets, emitter_config| {
            let mut reduce = reduce.clone();
            let mut out = Emitter::new(emitter_config);
            let mut buffers = SortBuffers::default();
            let mut scratch = Default::default();
            for bucket in buckets {
                bucket.for_each_key(
                    &mut buffers,
                    #[inline(always)]
                    |key, values| {
                        let result = match V::create_group(values.with_limit(value_limit), &mut scratch) {
                            Ok(group) => reduce(key, group, &mut out),
                            Err(error) => Err(error),
                        };
                        result.map_err(|error| add_key_context(key, error))?;
                        out.take_error()
                    },
                )?;
            }
            out.flush()
        }));
        self.plan.shuffles.push(ShuffleSpec::for_value_type::<W>());
        Chain { plan: self.plan, value_type: PhantomData }
    }

    /// Completes the pipeline: `reduce` writes the rows of each key. The result is in byte order of the keys.
    pub fn reduce(
        self,
        reduce: impl FnMut(Text<'_>, V::Group<'_>, &mut Output<'_>) -> Result<()> + Clone + Sync + 'a,
    ) -> Steps<'a> {
        self.prune_and_reduce(|_, _, _| {}, reduce)
    }

    /// Like [`Self::reduce`], but `prune` may remove keys from each bucket before it is sorted.
    fn prune_and_reduce(
        mut self,
        prune: impl Fn(&mut KeyPruner, &[u8], &mut Vec<SortEntry>) + Copy + Sync + 'a,
        reduce: impl FnMut(Text<'_>, V::Group<'_>, &mut Output<'_>) -> Result<()> + Clone + Sync + 'a,
    ) -> Steps<'a> {
        let value_limit = self.get_last_shuffle().value_limit.unwrap_or(u64::MAX);
        let create_reducer = move || -> Box<BucketReducer<'a>> {
            let mut reduce = reduce.clone();
            let mut buffers = SortBuffers::default();
            let mut scratch = Default::default();
            let mut pruner = KeyPruner::default();
            Box::new(move |bucket, out| {
                bucket.for_each_retained_key(
                    &mut buffers,
                    |data, entries| prune(&mut pruner, data, entries),
                    #[inline(always)]
                    |key, values| {
                        out.begin_key(key);
                        let result = match V::create_group(values.with_limit(value_limit), &mut scratch) {
                            Ok(group) => reduce(key, group, out),
                            Err(error) => Err(error),
                        };
                        result.and_then(|()| out.end_key()).map_err(|error| add_key_context(key, error))
                    },
                )
            })
        };
        Steps {
            plan: self.plan,
            create_reducer: Box::new(create_reducer),
            header: Vec::new(),
            check_counters: Box::new(|_, _| Ok(())),
            rows_are_records: false,
        }
    }
}

impl<'a, F: Fold> Chain<'a, F> {
    /// Like [`Self::reduce`], for the keys whose merged value satisfies `predicate`, as with `HAVING` in SQL.
    ///
    /// This is faster than a test in the reducer if most rejected keys have one record, because those are not sorted.
    #[doc(alias = "filter")]
    pub fn reduce_having(
        self,
        predicate: impl Fn(&F) -> bool + Copy + Sync + 'a,
        mut reduce: impl FnMut(Text<'_>, &F, &mut Output<'_>) -> Result<()> + Clone + Sync + 'a,
    ) -> Steps<'a> {
        self.prune_and_reduce(
            move |pruner, data, entries| pruner.prune(data, entries, predicate),
            move |key, value, out| if predicate(value) { reduce(key, value, out) } else { Ok(()) },
        )
    }
}

impl Chain<'_, [u8]> {
    /// Gives the next reducer only the `count` smallest values of each key. Most others are dropped before the shuffle.
    #[doc(alias = "top_k", alias = "limit")]
    pub fn keep_first(mut self, count: Option<u64>) -> Self {
        self.get_last_shuffle().value_limit = count;
        self
    }
}

/// Names the key in a reducer's error, unless the error is unrelated to the key.
#[cold]
fn add_key_context(key: Text, error: Error) -> Error {
    let is_unrelated = error.is::<BrokenPipe>() || error.is::<Cancelled>() || error.is::<io::Error>();
    if is_unrelated { error } else { error.context(format!("key {}", quote_for_display(&key))) }
}
