#include "exec/probe.h"

#include "array/field.h"

#include <errno.h>
#include <string.h>

enum { ROW_BYTES = HY_PROBE_COLUMNS * sizeof(int32_t) };

static int64_t threads_of(const hy_probe *probe) {
    return probe->grid[0] * probe->grid[1] * probe->block[0] * probe->block[1] * probe->block[2];
}

void hy_probe_prepare(hy_stages *stages, hy_ready_stage *ready) {
    hy_runtime *runtime = stages->runtime;
    hy_pool_reserve(runtime->arrays->pool, &ready->probe_table, threads_of(&ready->stage->probe) * ROW_BYTES,
                    HY_MEMORY_PLAIN);
    if (!runtime->process->device->templates[HY_TEMPLATE_PROBE]) return;
    hy_text preamble = {0};
    hy_text_print(&preamble, "// The grid and the block are arguments.\n");
    ready->probe_kernel =
        hy_kernels_request(runtime->kernels, ready->stage->name, &preamble, HY_TEMPLATE_PROBE, 0);
}

static void print_rows(void *file, const hy_array *array, const hy_box *piece, void *values) {
    (void)array;
    for (const int32_t *row = values; file && row < (int32_t *)values + hy_box_cells(piece);
         row += HY_PROBE_COLUMNS)
        fprintf(file, "%4.4d %2.2d %6d      %3d %3d      %3d %3d %3d\n", row[0], row[1], row[2], row[3],
                row[4], row[5], row[6], row[7]);
}

bool hy_probe_text_is_shared(const hy_probe *probe) { return !strstr(probe->text, "%r"); }

const char *hy_probe_text_path(hy_arena *arena, const hy_probe *probe, int rank) {
    hy_text path = {0};
    const char *rest = probe->text;
    for (const char *mark; (mark = strstr(rest, "%r")); rest = mark + 2)
        hy_text_print(&path, "%.*s%04d", (int)(mark - rest), rest, rank);
    const char *whole = hy_arena_print(arena, "%s%s", path.data ? path.data : "", rest);
    hy_text_free(&path);
    return whole;
}

static void write_text(hy_arrays *arrays, const hy_local_array *table, const hy_probe *probe) {
    hy_process *process = arrays->process;
    bool shared = hy_probe_text_is_shared(probe), writes = !shared || hy_process_leads(process);
    const char *path = hy_probe_text_path(&process->arena, probe, process->world->rank);
    FILE *file = writes && hy_ok(process->error) ? fopen(path, "we") : NULL;
    hy_field_drain(arrays, table, NULL, (hy_pieces){print_rows, file, shared});
    if (writes && (!file || (ferror(file) | fclose(file))))
        hy_fail(process->error, HY_FAILED, "cannot write '%s': %s", path, strerror(errno));
}

void hy_probe_run(hy_stages *stages, hy_ready_stage *ready) {
    hy_process *process = stages->runtime->process;
    hy_arrays *arrays = stages->runtime->arrays;
    const hy_probe *probe = &ready->stage->probe;
    process->device->probe(
        process->device, ready->probe_kernel,
        &(hy_probe_launch){{(int)probe->grid[0], (int)probe->grid[1]},
                           {(int)probe->block[0], (int)probe->block[1], (int)probe->block[2]},
                           process->world->rank,
                           process->binding.device,
                           probe->busy,
                           (int *)ready->probe_table});
    if (stages->writes_nothing) return;
    if (ready->progress->runs) return; // a repeat would only write the same again

    // The ranks' tables are the blocks of a field with cells of four bytes.
    int64_t threads = threads_of(probe), rows = threads * process->world->size;
    hy_array array = {.type = HY_F32, .shape = {2, {rows, HY_PROBE_COLUMNS}}};
    hy_local_array table =
        hy_local_of(&array, hy_partition_in_slabs(&array.shape, process->world->size), process->world->rank);
    table.origin = (uintptr_t)ready->probe_table - (uintptr_t)(table.block.along[0].first * ROW_BYTES);
    hy_file_place place = {&arrays->files.part};
    if (hy_process_leads(process))
        place.offset = hy_output_place_integers(
            stages->output, hy_arena_print(&process->arena, "%s/threads", ready->stage->name), rows,
            HY_PROBE_COLUMNS);
    hy_world_broadcast(process->world, 0, &place.offset, sizeof place.offset);
    if (!hy_process_agree(process)) return;
    hy_field_drain(arrays, &table, NULL, (hy_pieces){hy_piece_write, &place, arrays->files.through_root});
    if (probe->text) write_text(arrays, &table, probe);
}
