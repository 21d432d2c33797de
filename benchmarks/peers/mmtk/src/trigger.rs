//! A fixed heap limit, with ample address space behind it.
//!
//! mmtk-core gives each space twice the greatest heap size in addresses, and panics near the end of
//! that range. StickyImmix passes its limit while it copies, and in a small heap gets that far.

use crate::Workloads;
use mmtk::util::constants::BYTES_IN_PAGE;
use mmtk::util::heap::{GCTriggerPolicy, SpaceStats};
use mmtk::Plan;
use std::sync::OnceLock;

const SPARE_PAGES: usize = (256 << 20) / BYTES_IN_PAGE;

/// Set before mmtk-core starts.
pub static LIMIT_BYTES: OnceLock<usize> = OnceLock::new();

pub struct FixedLimit {
    pages: usize,
}

impl FixedLimit {
    pub fn new() -> Self {
        Self { pages: LIMIT_BYTES.get().expect("no heap limit").div_ceil(BYTES_IN_PAGE) }
    }
}

impl GCTriggerPolicy<Workloads> for FixedLimit {
    fn is_gc_required(
        &self,
        space_full: bool,
        space: Option<SpaceStats<Workloads>>,
        plan: &dyn Plan<VM = Workloads>,
    ) -> bool {
        plan.collection_required(space_full, space)
    }

    fn is_heap_full(&self, plan: &dyn Plan<VM = Workloads>) -> bool {
        self.pages < plan.get_reserved_pages()
    }

    fn get_current_heap_size_in_pages(&self) -> usize {
        self.pages
    }

    /// Besides the address ranges, this only decides which requests fail with no collection.
    fn get_max_heap_size_in_pages(&self) -> usize {
        self.pages + SPARE_PAGES
    }

    fn can_heap_size_grow(&self) -> bool {
        false
    }
}
