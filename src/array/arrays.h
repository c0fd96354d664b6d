// The program's arrays as this rank holds them: a block of each field, and for each stream where it lies.
#pragma once

#include "device/pool.h"
#include "io/file/file.h"
#include "io/file/manifest.h"
#include "io/read/input.h"
#include "move/mover.h"
#include "plan/layout.h"

enum { HY_STREAM_INITIAL = -1, HY_STREAM_IN_OUTPUT = -2, HY_STREAM_REGIONS = 4 };

// Where a stream's values are, in a file. Checkpoints hold these words in this order.
typedef struct {
    int64_t current, next;             // one of the above, or a region; `next` while a pipeline writes it
    int64_t pinned;                    // a bit for each region that the last checkpoint names
    int64_t region[HY_STREAM_REGIONS]; // where each starts in the scratch file, plus 1; 0 if not made
} hy_stream_place;

// A distributed array.
typedef struct hy_local_array {
    const hy_array *array;
    hy_layout layout;        // of what this rank holds
    int64_t row_bytes;       // of one index along axis 0, with its padding
    uintptr_t origin, spare; // where cell 0 would be, in its buffer and in the one that a sweep may write to
    uintptr_t vacant;        // if a copy shares its buffer, the one that its next values get instead; else 0
    bool has_spare;
    bool absent;           // a farm's group has no use for it
    int64_t changes;       // how often it has been written
    int64_t output_offset; // if it is saved
    // If it comes from a file:
    hy_input *input;
    int threads;       // that reading may use
    int other_readers; // of the same dataset, in the pipeline under way
    // A field:
    hy_partition partition;
    hy_box block;
    int halo;           // its ghost rows on each side; the partition has the room along other axes
    hy_halo_size fresh; // the ghost cells that are up to date
    bool given;         // a caller has set it, so it needs no initial values
    HY_LIST(struct hy_replica *) replicas;
    // Fields that take over each other's buffers form a tree. This leads towards its root; or it is NULL.
    struct hy_local_array *partner;

    // A stream:
    hy_stream_place place;
    const hy_file *borrowed; // in a farm's task, the file that stands for the output
} hy_local_array;

// The files that every rank reads and writes by itself, unless rank 0 does that for all.
typedef struct {
    bool through_root;
    hy_file part, scratch;
    bool needs_scratch;
    int64_t scratch_bytes;
} hy_work_files;

enum { HY_STAGING_BYTES = 8 << 20 };

typedef struct {
    hy_process *process;
    hy_pool *pool;
    hy_manifest *inputs; // on rank 0
    hy_decomposition decomposition;
    hy_local_array *at; // by the program's numbers
    int count;
    hy_work_files files;
    hy_mover mover;
    double farm_bytes; // that this rank also needs for its farms' groups
    char *staging;     // pinned; for the pieces of a field on their way to or from the host
} hy_arrays;

// None of these is collective.
hy_local_array hy_local_of(const hy_array *array, hy_partition partition, int rank);
void hy_arrays_open(hy_arrays *arrays, const hy_decomposition *decomposition, hy_kernels *kernels);
void hy_arrays_close(hy_arrays *arrays);

// `to` takes the buffer of `from`, so the next write must replace all of `from`.
void hy_field_defer_copy(hy_local_array *from, hy_local_array *to);
void hy_fields_share_buffers(hy_local_array *one, hy_local_array *other);
void hy_arrays_even_halos(hy_arrays *arrays); // of fields that share buffers, once all are planned

// Call it after writing; with `into_spare`, the spare becomes the array.
void hy_local_changed(hy_local_array *local, bool into_spare);

static inline bool hy_arrays_touch_files(const hy_arrays *arrays) {
    return !arrays->files.through_root || hy_process_leads(arrays->process);
}

static inline char *hy_row_address(const hy_local_array *local, uintptr_t origin, int64_t row) {
    return (char *)(origin + (uintptr_t)(row * local->row_bytes)); // NOLINT(performance-no-int-to-ptr)
}

static inline hy_view hy_local_view(const hy_local_array *local) {
    return (hy_view){local->origin, local->layout, hy_type_size(local->array->type)};
}

// Whether this rank's block is all of it, and laid out as a replica would be.
static inline bool hy_field_is_whole(const hy_local_array *field) {
    return field->partition.blocks[0] == 1 && hy_partition_is_slabs(&field->partition);
}

// Counted from its origin, of a cell that is counted flat.
int64_t hy_field_place(const hy_local_array *field, int64_t cell);
hy_box hy_field_held(const hy_local_array *field); // its block with the ghost cells

// Memory for a block of the partition with its ghost cells, so many of them along axis 0. Gives where cell 0
// would be.
uintptr_t hy_block_allocate(const hy_process *process, const hy_partition *partition, const hy_box *block,
                            int halo, int64_t cell_bytes, hy_memory_kind kind);
// The bytes of that memory before the block.
int64_t hy_block_lead(const hy_partition *partition, int halo, int64_t cell_bytes);

// The memory from a block's first cell to its last.
static inline char *hy_field_block(const hy_local_array *field) {
    const hy_view view = hy_local_view(field);
    return hy_view_address(&view, &field->block);
}

static inline int64_t hy_field_block_bytes(const hy_local_array *field) {
    return hy_layout_span(&field->layout, &field->block) * hy_type_size(field->array->type);
}
