#include "exec/sweep/sweep.h"

#include "array/field.h"
#include "exec/sweep/scan.h"
#include "kernel/preamble.h"

static hy_darray *darray_of(const hy_ready_sweep *ready, int operand) {
    return &ready->engine->arrays->at[ready->tiling.sweep->operands.at[operand].array];
}

static hy_template template_of(const hy_tiling *tiling) {
    if (tiling->sweep->scan.given) return HY_TEMPLATE_SCAN;
    return tiling->sweep->reduced_axes ? HY_TEMPLATE_AXIS
           : tiling->walk.width        ? HY_TEMPLATE_WALK
                                       : HY_TEMPLATE_EACH;
}

void hy_sweep_prepare(hy_engine *engine, hy_ready_sweep *ready, const hy_sweep *sweep, const char *name,
                      bool in_pipeline) {
    hy_process *process = engine->process;
    *ready = (hy_ready_sweep){engine, hy_tiling_of(&engine->arrays->decomposition, sweep, in_pipeline,
                                                   &process->card, &process->arena)};
    ready->ghosts = (hy_ghosts){ready->tiling.partition, hy_tiling_grain(&ready->tiling, &process->card),
                                !sweep->folds.count && !sweep->scan.given && !hy_sweep_is_indexed(sweep)};
    ready->replicas = HY_NEW(&process->arena, bool, sweep->operands.count);
    hy_text preamble = {0};
    hy_preamble_of_sweep(&preamble, engine->program, &ready->tiling);
    ready->kernel = hy_kernels_request(engine->kernels, name, &preamble, template_of(&ready->tiling), 0);
    for (int n = 0; n < sweep->operands.count; n++) {
        const hy_operand *operand = &sweep->operands.at[n];
        const hy_destination *destination = &ready->tiling.destinations[n];
        if (destination->spare) darray_of(ready, destination->borrows)->has_spare = true;
        if (destination->inherits >= 0)
            hy_fields_share_buffers(darray_of(ready, n), darray_of(ready, destination->inherits));
        if (hy_tiling_is_whole(&ready->tiling, n))
            ready->replicas[n] = darray_of(ready, n)->has_replica = true;
        else if (!operand->indexing)
            hy_ghosts_add(&engine->halos, &ready->ghosts, operand->array,
                          hy_halo_of_operand(&ready->tiling.partition, sweep, n));
    }
    ready->footprints = (hy_footprints){engine, sweep, &ready->tiling.partition, in_pipeline};
    hy_footprints_prepare(&ready->footprints, &ready->ghosts);
    hy_bins_prepare(engine, &ready->bins, &ready->tiling, ready->kernel, in_pipeline);
    ready->checked = hy_faults_add(&engine->faults, engine->arrays->pool, sweep, name);
    hy_folds_prepare(engine, &ready->folds, sweep, 1);
    ready->tallies = hy_tallies_prepare(engine, &ready->tiling, in_pipeline);
}

uint64_t hy_operand_address(const hy_darray *darray, bool whole) {
    return whole && darray->replica ? (uintptr_t)darray->replica : darray->origin;
}

void hy_arguments_cover(hy_arguments *arguments, const hy_grid *grid) {
    arguments->first = grid->cells.along[0].first;
    arguments->end = grid->cells.along[0].end;
    arguments->chunk = grid->chunk;
    arguments->columns = grid->columns;
    arguments->items = grid->items;
    arguments->patch[0] = grid->patch.down;
    arguments->patch[1] = grid->patch.across;
    for (int axis = 1; axis < grid->cells.axes; axis++)
        arguments->box[axis] = (hy_launch_range){grid->cells.along[axis].first, grid->cells.along[axis].end};
}

// Where an operand's new values are after a launch.
static uintptr_t destination_of(const hy_ready_sweep *ready, int operand) {
    const hy_destination *destination = &ready->tiling.destinations[operand];
    if (destination->borrows < 0)
        return darray_of(ready, destination->inherits < 0 ? operand : destination->inherits)->origin;
    const hy_darray *lender = darray_of(ready, destination->borrows);
    return destination->spare ? lender->spare : lender->vacant ? lender->vacant : lender->origin;
}

void hy_sweep_launch(const hy_ready_sweep *ready, const hy_box *cells, hy_queue queue, int set) {
    const hy_engine *engine = ready->engine;
    const hy_sweep *sweep = ready->tiling.sweep;
    hy_grid grid = hy_tiling_grid(&ready->tiling, cells, ready->kernel->resident);
    hy_arguments arguments = {.partials = hy_folds_partials(&ready->folds, set)};
    hy_arguments_cover(&arguments, &grid);
    hy_word *word = arguments.word;
    for (int n = 0; n < sweep->operands.count; n++) {
        word++->bits = hy_operand_address(darray_of(ready, n), ready->replicas[n]);
        word++->bits = destination_of(ready, n);
    }
    HY_EACH (fold, sweep->folds)
        word++->bits = sweep->reduced_axes ? engine->arrays->at[fold->result].origin : 0;
    hy_code_run(&sweep->arguments, engine->slots, word);
    hy_footprints_fill_words(&ready->footprints, cells, word);
    if (ready->checked) {
        hy_faults_report(&engine->faults);
        hy_faults_fill_words(&engine->faults, ready->checked, engine->slots, word);
    }
    if (sweep->region.box.axes && hy_box_is_empty(&grid.cells)) return; // these cells fall between its steps
    if (sweep->scan.given)
        hy_scan_launch(engine, &ready->tiling, ready->kernel, cells, &arguments);
    else if (ready->bins.sweep)
        hy_bins_launch(&ready->bins, queue, grid.blocks, &arguments);
    else if (ready->tiling.carries)
        hy_tallies_launch(&ready->tallies, ready->kernel, cells, queue, &arguments);
    else
        engine->process->device->launch(engine->process->device, queue, ready->kernel, grid.blocks,
                                        &arguments);
}

void hy_sweep_note_writes(const hy_ready_sweep *ready) {
    const hy_sweep *sweep = ready->tiling.sweep;
    const hy_destination *destinations = ready->tiling.destinations;
    uintptr_t origins[HY_WORDS];
    for (int n = 0; n < sweep->operands.count; n++) origins[n] = destination_of(ready, n);
    for (int n = 0; n < sweep->operands.count; n++)
        if (destinations[n].spare) hy_darray_changed(darray_of(ready, destinations[n].borrows), true);
    for (int n = 0; n < sweep->operands.count; n++) {
        if (!sweep->operands.at[n].written) continue;
        darray_of(ready, n)->origin = origins[n];
        hy_darray_changed(darray_of(ready, n), false);
    }
}

void hy_sweep_fetch(const hy_ready_sweep *ready) {
    for (int n = 0; n < ready->tiling.sweep->operands.count; n++)
        if (ready->replicas[n]) hy_field_replicate(ready->engine->arrays, darray_of(ready, n));
    hy_footprints_fetch(&ready->footprints);
}

static void launch_box(const void *ready, const hy_box *cells, hy_queue queue) {
    hy_sweep_launch(ready, cells, queue, 0);
}

void hy_sweep_finish_folds(const hy_ready_sweep *ready) {
    const hy_sweep *sweep = ready->tiling.sweep;
    hy_folds_combine(&ready->folds);
    hy_folds_assign(&ready->folds, 0);
    hy_tallies_finish(&ready->tallies);
    HY_EACH (fold, sweep->folds)
        if (sweep->reduced_axes) hy_darray_changed(&ready->engine->arrays->at[fold->result], false);
}

static void run_once(const hy_ready_sweep *ready) {
    hy_engine *engine = ready->engine;
    const hy_sweep *sweep = ready->tiling.sweep;
    hy_box block = hy_partition_block(&ready->ghosts.partition, engine->process->world->rank);
    hy_folds_begin(&ready->folds);
    hy_ghosts_launch(&engine->halos, &ready->ghosts, hy_box_meet(&sweep->cells, &block),
                     (hy_box_launch){launch_box, ready});
    if (ready->folds.count) engine->process->device->finish(engine->process->device, HY_QUEUE_MAIN);
    hy_folds_absorb(&ready->folds, 0);
    hy_sweep_finish_folds(ready);
}

void hy_sweep_run(hy_ready_sweep *ready) {
    hy_sweep_fetch(ready);
    for (int64_t window = 0; window < ready->tallies.windows.count; window++) {
        hy_tallies_begin(&ready->tallies, window);
        run_once(ready);
    }
    hy_footprints_write_back(&ready->footprints);
    hy_bins_apply(&ready->bins);
    hy_sweep_note_writes(ready);
}
