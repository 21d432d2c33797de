//! A binding of mmtk-core to the workloads' object layout. `binding.h` is its face in C, where the
//! fast paths, the mutators' roots and the stopping of the world are.

mod api;
mod fast_paths;
mod object;
mod scanning;
mod threads;
mod trigger;
mod weak;

use mmtk::vm::VMBinding;
use mmtk::MMTK;
use std::sync::OnceLock;

#[derive(Default)]
pub struct Workloads;

impl VMBinding for Workloads {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = object::Slot;
    type VMMemorySlice = object::Slots;

    // With one alignment and no offset, mmtk-core drops its padding code and sweeps cell by cell.
    const ALIGNMENT_VALUE: u8 = 0;
    const MIN_ALIGNMENT: usize = object::WORD_BYTES;
    const MAX_ALIGNMENT: usize = object::WORD_BYTES;
    const USE_ALLOCATION_OFFSET: bool = false;
}

type Mutator = mmtk::Mutator<Workloads>;

static INSTANCE: OnceLock<Box<MMTK<Workloads>>> = OnceLock::new();

fn instance() -> &'static MMTK<Workloads> {
    INSTANCE.get().expect("binding_start() comes first")
}
