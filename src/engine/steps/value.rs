//! [`Value`]: the two kinds of value that a step can have.

use std::mem;

use anyhow::Result;

use crate::engine::shuffle::combining_writer::{CombiningWriter, EvictableState};
use crate::engine::shuffle::fold::Fold;
use crate::engine::shuffle::groups::Rows;
use crate::engine::shuffle::top_k::TopK;
use crate::text::Text;

/// The value type of a step: any [`Fold`], or `[u8]`. Do not implement this trait; implement [`Fold`].
pub trait Value: 'static {
    /// What the reducer gets for one key: a reference to the merged [`Fold`], or [`Rows`].
    type Group<'a>;

    /// What the combiner stores for a key.
    #[doc(hidden)]
    type State: EvictableState;

    /// Parses a value that another process has printed, using `scratch`, and writes the record.
    #[doc(hidden)]
    fn write_wire_record(
        key: Text,
        value: Text,
        scratch: &mut Self::State,
        writer: &mut CombiningWriter<Self::State>,
    ) -> Result<()>;

    /// Converts the shuffled values of a key into what the reducer gets.
    #[doc(hidden)]
    fn create_group<'a>(rows: Rows<'a>, scratch: &'a mut [Self::State; 2]) -> Result<Self::Group<'a>>;
}

impl<F: Fold> Value for F {
    type Group<'a> = &'a F;
    type State = F;

    #[inline(always)]
    fn write_wire_record(key: Text, value: Text, scratch: &mut F, writer: &mut CombiningWriter<F>) -> Result<()> {
        scratch.read(value)?;
        writer.write_fold(key, scratch);
        Ok(())
    }

    #[inline(always)]
    fn create_group<'a>(rows: Rows<'a>, [merged, next]: &'a mut [F; 2]) -> Result<&'a F> {
        let mut is_first = true;
        rows.for_each_unsorted(
            #[inline(always)]
            |value| {
                if mem::take(&mut is_first) {
                    return merged.decode(value);
                }
                next.decode(value)?;
                merged.merge(next)
            },
        )?;
        Ok(merged)
    }
}

impl Value for [u8] {
    type Group<'a> = Rows<'a>;
    type State = TopK;

    #[inline(always)]
    fn write_wire_record(key: Text, value: Text, _: &mut TopK, writer: &mut CombiningWriter<TopK>) -> Result<()> {
        writer.write_bytes(key, value);
        Ok(())
    }

    #[inline(always)]
    fn create_group<'a>(rows: Rows<'a>, _: &'a mut [TopK; 2]) -> Result<Rows<'a>> {
        Ok(rows)
    }
}
