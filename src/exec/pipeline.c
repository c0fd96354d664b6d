#include "exec/pipeline.h"

#include "array/compressing.h"
#include "array/inputs.h"
#include "array/saving.h"
#include "array/stream.h"
#include "base/clock.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IN_FLIGHT = 2, SERVING_SET = HY_BUFFER_SETS };

// A pipeline at work, from one pause to the next.
typedef struct {
    hy_pipeline *pipeline;
    const hy_supervision *supervision;
    hy_process *process;
    hy_arrays *arrays;
    hy_dealer *dealer; // NULL if rank 0 takes all batches in order
    int64_t pass;
    hy_ticket tickets[HY_BUFFER_SETS];
    int64_t started, finished; // batches, on this rank
} flow;

typedef struct {
    int64_t first, count;
    double upload, compute, download;
    int32_t rank;
} task_row;

static void record(const flow *f, const hy_report *report) {
    const hy_column columns[] = {
        HY_COLUMN_OF(task_row, first, INT64),     HY_COLUMN_OF(task_row, count, INT64),
        HY_COLUMN_OF(task_row, rank, INT32),      HY_COLUMN_OF(task_row, upload, FLOAT64),
        HY_COLUMN_OF(task_row, compute, FLOAT64), HY_COLUMN_OF(task_row, download, FLOAT64)};
    const hy_ticket *ticket = &report->ticket;
    task_row row = {ticket->tasks.first, hy_range_length(ticket->tasks),
                    report->upload,      report->compute,
                    report->download,    report->rank};
    if (f->supervision->table && f->supervision->output)
        hy_output_write_rows(
            f->supervision->output,
            &(hy_output_table){f->supervision->table, columns, HY_COUNT(columns), sizeof row},
            (hy_range){ticket->number, ticket->number + 1}, &row);
}

static int64_t bytes_of(const hy_stream_buffer *buffer, const hy_ticket *ticket) {
    return hy_range_length(ticket->tasks) * buffer->stream->row_bytes;
}

static void finish_writes(const flow *f, int set) {
    HY_EACH (buffer, f->pipeline->buffers) hy_write_finish(&buffer->writes[set]);
}

// Reads what the batch needs of a buffer, for this rank or for another. With io = root, rank 0 sends it.
static void load(const flow *f, const hy_stream_buffer *buffer, hy_range tasks, int set, int rank) {
    const hy_world *world = f->process->world;
    for (hy_stream_buffer_piece piece = {0};
         hy_stream_buffer_next_piece(f->pipeline, buffer, tasks, &piece);) {
        char *values = hy_stream_buffer_host(f->pipeline, buffer, set) + piece.offset;
        if (hy_arrays_touch_files(f->arrays))
            hy_stream_read(f->arrays, buffer->stream, &piece.box, values);
        else
            hy_world_receive(world, 0, values, piece.bytes);
        if (rank != world->rank) hy_world_send(world, rank, values, piece.bytes);
    }
}

// With io = root, rank 0 reads for a rank that asks, and writes for one that is done.
static void serve(const flow *f, const hy_report *report) {
    hy_process *process = f->process;
    double start = hy_clock();
    finish_writes(f, SERVING_SET);
    HY_EACH (buffer, f->pipeline->buffers) {
        char *values = hy_stream_buffer_host(f->pipeline, buffer, SERVING_SET);
        if (!report->done && buffer->loaded) {
            load(f, buffer, report->ticket.tasks, SERVING_SET, report->rank);
        } else if (report->done && buffer->stored) {
            hy_world_receive(process->world, report->rank, values, bytes_of(buffer, &report->ticket));
            hy_stream_write(f->arrays, buffer->stream, report->ticket.tasks, values,
                            &buffer->writes[SERVING_SET]);
        }
    }
    process->io_seconds += hy_clock() - start;
}

static hy_compressed_target target_of(const flow *f, const hy_stream_buffer *buffer) {
    const hy_array *array = buffer->stream->array;
    int64_t settled = f->pipeline->tasks.first + f->supervision->progress->tasks;
    const hy_chunking chunking = hy_array_chunking(array, 0);
    return (hy_compressed_target){f->supervision->output,
                                  array->name,
                                  chunking,
                                  settled * chunking.row_cells,
                                  &f->arrays->files.part,
                                  buffer->stream->output_offset};
}

// This comes before the report, so that rank 0 never waits for it.
static void compress_batch(const flow *f, int set) {
    double start = hy_clock();
    HY_EACH (buffer, f->pipeline->buffers) {
        const hy_array *array = buffer->stream->array;
        if (!buffer->compressed || array->part) continue;
        char **parts = hy_allocate((size_t)hy_part_count(&array->components), sizeof *parts);
        HY_EACH (other, f->pipeline->buffers)
            if (other->stream - other->stream->array->part == buffer->stream)
                parts[other->stream->array->part] = other->result[set];
        hy_stream_pack(f->arrays, buffer->stream, f->tickets[set].tasks, parts, &buffer->packet);
        free(parts);
    }
    f->process->io_seconds += hy_clock() - start;
}

static void pass_packets(const flow *f, int from) {
    double start = hy_clock();
    HY_EACH (buffer, f->pipeline->buffers) {
        if (!buffer->compressed || buffer->stream->array->part) continue;
        hy_compressed_target target = target_of(f, buffer);
        if (from == f->process->world->rank)
            hy_packet_send(f->process, &target, &buffer->packet);
        else
            hy_packet_receive(f->process, &target, from);
    }
    f->process->io_seconds += hy_clock() - start;
}

static bool wants_pause(const flow *f) {
    return !hy_ok(f->process->error) || (f->supervision->pauses && hy_pause_is_due(f->supervision->pauses));
}

// Rank 0's part. False if there was nothing to hear.
static bool answer_reports(const flow *f, bool wait) {
    if (!hy_process_leads(f->process)) return false;
    if (wants_pause(f)) hy_dealer_stop(f->dealer);
    int64_t all = f->pipeline->tasks.end, done = f->pass * all + hy_dealer_dealt(f->dealer);
    if (f->supervision->pauses)
        hy_pauses_show_tasks(f->supervision->pauses, done / hy_pipeline_passes(f->pipeline), all);
    hy_report report;
    if (!hy_dealer_hear(f->dealer, &report, wait)) return false;
    if (f->arrays->files.through_root) serve(f, &report);
    if (report.done) pass_packets(f, report.rank);
    if (report.done) record(f, &report);
    return true;
}

static void start_batch(flow *f, hy_ticket ticket) {
    hy_process *process = f->process;
    int set = (int)(f->started++ % HY_BUFFER_SETS);
    f->tickets[set] = ticket;
    double start = hy_clock();
    finish_writes(f, set);
    bool asked = hy_arrays_touch_files(f->arrays);
    HY_EACH (buffer, f->pipeline->buffers) {
        if (!buffer->loaded) continue;
        if (!asked) hy_dealer_report(f->dealer, &(hy_report){ticket, process->world->rank});
        asked = true;
        load(f, buffer, ticket.tasks, set, process->world->rank);
    }
    process->io_seconds += hy_clock() - start;
    hy_batch_start(f->pipeline, set, ticket.tasks);
}

static void finish_batch(flow *f) {
    hy_process *process = f->process;
    int set = (int)(f->finished++ % HY_BUFFER_SETS);
    hy_report report = {f->tickets[set], process->world->rank, .done = true, .wants_pause = wants_pause(f)};
    hy_batch_finish(f->pipeline, set, &report);
    compress_batch(f, set);
    if (hy_process_leads(process))
        record(f, &report);
    else
        hy_dealer_report(f->dealer, &report);
    HY_EACH (buffer, f->pipeline->buffers) {
        if (!buffer->stored) continue;
        if (hy_arrays_touch_files(f->arrays))
            hy_stream_write(f->arrays, buffer->stream, report.ticket.tasks, buffer->result[set],
                            &buffer->writes[set]);
        else
            hy_world_send(process->world, 0, buffer->result[set], bytes_of(buffer, &report.ticket));
    }
    pass_packets(f, process->world->rank);
}

// Until only so many are under way.
static void finish_batches(flow *f, int flying) {
    while (f->started - f->finished > flying)
        if (!hy_ok(f->process->error) || hy_batch_is_done(f->pipeline, (int)(f->finished % HY_BUFFER_SETS)))
            finish_batch(f);
        else
            sched_yield();
}

static void finish_all_writes(const flow *f) {
    const double start = hy_clock();
    for (int set = 0; set <= SERVING_SET; set++) finish_writes(f, set);
    f->process->io_seconds += hy_clock() - start;
}

// Until the dealer has no more. Every task that it dealt is then done.
static void work(flow *f) {
    for (hy_ticket ticket;;) {
        int64_t flying = f->started - f->finished;
        if (answer_reports(f, false)) continue;
        if (flying && hy_batch_is_done(f->pipeline, (int)(f->finished % HY_BUFFER_SETS)))
            finish_batch(f);
        else if (flying < IN_FLIGHT && hy_dealer_take(f->dealer, &ticket, !flying))
            start_batch(f, ticket);
        else if (flying)
            sched_yield();
        else if (!answer_reports(f, true))
            break;
    }
    finish_all_writes(f);
}

// A window must first read the rows before those that enter it with this task.
static void fill_rings(const flow *f, int64_t task) {
    hy_pipeline *pipeline = f->pipeline;
    const hy_sliding *sliding = pipeline->ordered->tiling.sweep->sliding;
    pipeline->ordered->slider.continues = false;
    for (int64_t first = HY_MAX(task + sliding->first, 0) - sliding->last; first < task;
         first += pipeline->batch) {
        const hy_range tasks = {first, HY_MIN(first + pipeline->batch, task)};
        HY_EACH (buffer, pipeline->buffers)
            if (buffer->loaded) load(f, buffer, tasks, 0, 0);
        hy_batch_fill_rings(pipeline, tasks);
    }
}

// Rank 0's part. Counts the tasks in the order in which they are done, and gives the ticket of the rest.
static hy_ticket work_in_order(flow *f, hy_ticket rest) {
    const hy_pipeline *pipeline = f->pipeline;
    const hy_sweep *sweep = pipeline->ordered->tiling.sweep;
    const int64_t all = pipeline->tasks.end;
    if (sweep->sliding) fill_rings(f, rest.tasks.first);
    while (hy_range_length(rest.tasks) && !(f->started && wants_pause(f))) {
        const hy_range own = {rest.tasks.first, HY_MIN(rest.tasks.first + pipeline->batch, all)};
        start_batch(f, (hy_ticket){sweep->scan.reverse ? (hy_range){all - own.end, all - own.first} : own,
                                   rest.number++});
        rest.tasks.first = own.end;
        finish_batches(f, IN_FLIGHT - 1);
        if (f->supervision->pauses) hy_pauses_show_tasks(f->supervision->pauses, own.end, all);
    }
    finish_batches(f, 0);
    finish_all_writes(f);
    return rest;
}

// A lone rank's part, if each batch can hold whole groups, so that the kernel writes their results and no
// tallies are kept. A checkpoint would need those, so no pause comes before the window's end.
static hy_ticket work_by_groups(flow *f, hy_ticket rest) {
    const hy_window *window = hy_pipeline_window(f->pipeline);
    const hy_range *spans = window->by.groups->spans;
    for (int64_t group = window->groups.first; group < window->groups.end;) {
        hy_range own = spans[group++];
        while (group < window->groups.end && spans[group].first >= own.end &&
               spans[group].end <= own.first + f->pipeline->batch)
            own.end = spans[group++].end;
        start_batch(f, (hy_ticket){own, rest.number++});
        finish_batches(f, IN_FLIGHT - 1);
    }
    finish_batches(f, 0);
    finish_all_writes(f);
    rest.tasks.first = rest.tasks.end;
    if (f->supervision->pauses)
        hy_pauses_show_tasks(f->supervision->pauses, rest.tasks.end, f->pipeline->tasks.end);
    return rest;
}

// For a checkpoint, the finished rows behind a scan.
static void carry_over(const hy_pipeline *pipeline, hy_partials *partials, bool saving) {
    hy_device *device = pipeline->runtime->process->device;
    HY_EACH (buffer, pipeline->buffers) {
        const int64_t bytes =
            buffer->kept ? hy_stream_buffer_behind(pipeline, buffer) * buffer->stream->row_bytes : 0;
        if (!bytes) continue;
        char *values = hy_stream_buffer_host(pipeline, buffer, 0), name[32];
        const char *key = buffer->stream->array->key;
        snprintf(name, sizeof name, "rows%016" PRIx64, hy_hash_of(key, strlen(key)).low);
        if (!saving) {
            const hy_saved saved = hy_partials_take(partials, name, bytes);
            if (saved.bytes == bytes) memcpy(values, saved.data, (size_t)bytes);
        }
        hy_device_copy(device, HY_QUEUE_MAIN, saving ? values : buffer->kept, saving ? buffer->kept : values,
                       bytes);
        device->finish(device, HY_QUEUE_MAIN);
        if (saving) hy_partials_add(partials, name, values, bytes);
    }
}

// Among several ranks, one that does all the reading and writing has enough to do.
static bool rank_0_works(const hy_pipeline *pipeline) {
    bool uses_files = false;
    HY_EACH (buffer, pipeline->buffers) uses_files |= buffer->loaded || buffer->stored;
    return !pipeline->runtime->arrays->files.through_root || !uses_files ||
           pipeline->runtime->process->world->size <= 2;
}

// Progress counts the tasks anew for each pass.
static int64_t pass_of(const hy_pipeline *pipeline, const hy_progress *progress) {
    return progress->tasks / (pipeline->tasks.end - pipeline->tasks.first);
}

static void begin_pass(hy_pipeline *pipeline, int64_t pass) {
    hy_tallies *tallies = &hy_last_sweep(pipeline)->tallies;
    const int64_t longest = hy_tallies_longest_group(tallies);
    hy_folds_begin(&hy_last_sweep(pipeline)->folds);
    (longest && longest <= pipeline->batch ? hy_tallies_bypass : hy_tallies_begin)(tallies, pass);
    if (pipeline->counter) hy_counter_begin(pipeline->counter, pass);
}

static void resume_pass(hy_pipeline *pipeline, hy_progress *progress, hy_partials *saved) {
    hy_ready_sweep *folding = hy_last_sweep(pipeline);
    if (pipeline->counter) {
        hy_counter_restore(pipeline->counter, pass_of(pipeline, progress), saved);
        return;
    }
    begin_pass(pipeline, pass_of(pipeline, progress));
    // Other ranks may have stopped within a group.
    if (folding->tallies.bypassed) hy_tallies_begin(&folding->tallies, pass_of(pipeline, progress));
    if (!hy_tallies_restore(&folding->tallies, saved)) {
        progress->tasks = 0;
        begin_pass(pipeline, 0);
        return;
    }
    hy_folds_restore(&folding->folds, saved);
    carry_over(pipeline, saved, false);
    for (int n = 0; n < pipeline->sweep_count; n++) hy_bins_restore(&pipeline->sweeps[n].bins, n, saved);
}

static void finish_pass(hy_pipeline *pipeline) {
    hy_sweep_finish_folds(hy_last_sweep(pipeline));
    if (pipeline->counter) hy_counter_finish(pipeline->counter);
}

static void begin(hy_pipeline *pipeline, const hy_supervision *supervision) {
    hy_runtime *runtime = pipeline->runtime;
    hy_arrays *arrays = runtime->arrays;
    hy_progress *progress = supervision->progress;
    hy_stream_buffers_choose(pipeline);
    HY_EACH (buffer, pipeline->buffers) {
        HY_EACH (init, buffer->init)
            if (buffer->wanted && !buffer->loaded) hy_sweep_fetch(*init);
        if (hy_stream_buffer_reads_input(buffer))
            hy_manifest_begin_reading(arrays->inputs, buffer->stream->array->source->path,
                                      runtime->process->error);
        if (buffer->stored && !progress->tasks)
            hy_stream_begin_writing(arrays, buffer->stream, buffer->into_output);
    }
    for (int n = 0; n < pipeline->sweep_count; n++) hy_sweep_fetch(&pipeline->sweeps[n]);
    if (progress->tasks)
        resume_pass(pipeline, progress, &supervision->state->partials);
    else
        begin_pass(pipeline, 0);
    if (supervision->state) hy_partials_free(&supervision->state->partials);
    if (!progress->tasks) progress->batches = 0;
    hy_process_agree(runtime->process);
}

// Until the pass under way has all its tasks, or a pause is due. True in the first case.
static bool deal_tasks(hy_pipeline *pipeline, const hy_supervision *supervision) {
    hy_process *process = pipeline->runtime->process;
    hy_progress *progress = supervision->progress;
    int64_t pass = pass_of(pipeline, progress), count = hy_range_length(pipeline->tasks);
    hy_range needed = hy_pipeline_window(pipeline)->cells.along[0];
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a pipeline has tasks
    hy_range left = {HY_MAX(needed.first, pipeline->tasks.first + progress->tasks % count), needed.end};
    flow f = {pipeline, supervision, process, pipeline->runtime->arrays, .pass = pass};
    hy_ticket next = {left, progress->batches};
    if (pipeline->ordered) {
        if (hy_process_leads(process)) next = work_in_order(&f, next);
        hy_world_broadcast(process->world, 0, &next, sizeof next);
    } else if (hy_last_sweep(pipeline)->tallies.bypassed) {
        next = work_by_groups(&f, next);
    } else {
        f.dealer = hy_dealer_open(process->world, left, pipeline->batch, next.number, rank_0_works(pipeline));
        work(&f);
        next = hy_dealer_close(f.dealer);
    }
    bool whole = next.tasks.first == left.end;
    progress->tasks = pass * count + (whole ? count : next.tasks.first - pipeline->tasks.first);
    progress->batches = next.number;
    return whole;
}

static void pause_in_pass(const hy_pipeline *pipeline, const hy_supervision *supervision, bool begun) {
    hy_state *state = supervision->state;
    for (int n = 0; n < pipeline->sweep_count; n++)
        hy_bins_save(&pipeline->sweeps[n].bins, n, &state->partials);
    hy_folds_save(&hy_last_sweep(pipeline)->folds, &state->partials);
    carry_over(pipeline, &state->partials, true);
    hy_tallies_save(&hy_last_sweep(pipeline)->tallies, begun, &state->partials);
    if (pipeline->counter) hy_counter_save(pipeline->counter, &state->partials);
    state->partial_results = hy_pipeline_passes(pipeline) > 1;
    hy_pause(supervision->pauses);
    state->partial_results = false;
    hy_partials_free(&state->partials);
}

void hy_pipeline_run(hy_pipeline *pipeline, const hy_supervision *supervision) {
    hy_process *process = pipeline->runtime->process;
    hy_progress *progress = supervision->progress;
    begin(pipeline, supervision);
    while (!process->ended) {
        bool whole = deal_tasks(pipeline, supervision);
        if (!hy_process_agree(process)) break;
        if (whole) {
            finish_pass(pipeline);
            if (pass_of(pipeline, progress) == hy_pipeline_passes(pipeline)) break;
            begin_pass(pipeline, pass_of(pipeline, progress));
        }
        if (supervision->pauses) pause_in_pass(pipeline, supervision, !whole);
    }
    if (pipeline->counter) hy_counter_close(pipeline->counter);
    if (process->ended) return;
    progress->tasks = 0;
    for (int n = 0; n < pipeline->sweep_count; n++) hy_bins_apply(&pipeline->sweeps[n].bins);
    HY_EACH (buffer, pipeline->buffers) {
        if (buffer->stored) hy_stream_end_writing(buffer->stream);
        hy_local_close_input(buffer->stream);
    }
}
