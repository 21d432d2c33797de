//! Finds the state that the inline allocation and barrier in C work on.

use crate::{instance, Mutator, Workloads};
use mmtk::memory_manager::get_allocator_mapping;
use mmtk::util::alloc::{AllocatorInfo, AllocatorSelector, FreeListAllocator};
use mmtk::util::metadata::side_metadata::{SideMetadataSpec, LOCAL_SIDE_METADATA_VM_BASE_OFFSET};
use mmtk::util::Address;
use mmtk::vm::ObjectModel;
use mmtk::AllocationSemantics;

/// `struct binding_paths`.
#[repr(C)]
pub struct Paths {
    bump: Address,
    bins: Address,
    free_cells: Address,
    unlogged: Address,
}

const LOG_BLOCK_BYTES: usize = 16;

const fn table(offset: usize, log_num_of_bits: usize, log_region: usize) -> SideMetadataSpec {
    SideMetadataSpec {
        name: "",
        is_global: false,
        offset,
        log_num_of_bits,
        log_bytes_in_region: log_region,
    }
}

const fn table_bytes(log_num_of_bits: usize, log_region: usize) -> usize {
    table(0, log_num_of_bits, log_region).upper_bound_offset()
}

/// mmtk-core does not export the table of each block's first free cell. It lies before two more
/// tables of its shape and the Compressor's two, after which the binding's own begin.
const FREE_CELLS: SideMetadataSpec = table(
    LOCAL_SIDE_METADATA_VM_BASE_OFFSET
        - table_bytes(6, 9)
        - table_bytes(0, 3)
        - 3 * table_bytes(6, LOG_BLOCK_BYTES),
    6,
    LOG_BLOCK_BYTES,
);

fn default_allocator() -> AllocatorSelector {
    get_allocator_mapping(instance(), AllocationSemantics::Default)
}

fn free_lists(mutator: &Mutator) -> Option<&FreeListAllocator<Workloads>> {
    let selector = default_allocator();
    matches!(selector, AllocatorSelector::FreeList(_))
        .then(|| unsafe { mutator.allocator_impl(selector) })
}

#[no_mangle]
extern "C" fn binding_paths(mutator: &mut Mutator) -> Paths {
    let bump = match AllocatorInfo::new::<Workloads>(default_allocator()) {
        AllocatorInfo::BumpPointer { bump_pointer_offset } => {
            Address::from_mut_ptr(mutator) + bump_pointer_offset
        }
        _ => Address::ZERO,
    };
    let bins = free_lists(mutator).map(|lists| Address::from_ptr(lists.available_blocks.as_ptr()));
    Paths {
        bump,
        bins: bins.unwrap_or(Address::ZERO),
        free_cells: FREE_CELLS.get_starting_address(),
        unlogged: Workloads::GLOBAL_LOG_BIT_SPEC.extract_side_spec().get_starting_address(),
    }
}

/// The first free cell of a bin, as mmtk-core itself reads it, for C to check its own reading.
#[no_mangle]
extern "C" fn binding_first_free_cell(mutator: &Mutator, bin: usize) -> Address {
    let block = free_lists(mutator).and_then(|lists| lists.available_blocks[bin].first);
    block.map_or(Address::ZERO, |block| block.load_free_list())
}
