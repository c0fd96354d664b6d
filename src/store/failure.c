#include "store/failure.h"

#include "base/path.h"
#include "io/write/output_check.h"
#include "store/files.h"
#include "store/save.h"

#include <inttypes.h>

// An attribute of /hyapp, with the name of the output that the run was to write.
static const char mark[] = "failed_output";

// Only this output's earlier failure is replaced, and not if the run goes on from it.
static bool is_free(const hy_store *store, const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return true;
    HY_EACH (input, store->arrays->inputs->paths)
        if (hy_identity_equal(hy_identity_of(*input), hy_identity_of(path))) return false;
    return S_ISREG(status.st_mode) && !hy_output_obstacle(path) &&
           !strcmp(hy_output_read_record(path, mark, &store->process->arena),
                   hy_path_name(store->paths.output));
}

static const char *choose_path(const hy_store *store) {
    hy_arena *arena = &store->process->arena;
    const char *output = store->paths.output;
    const char *path = hy_arena_print(arena, "%.*s.failed.h5", hy_path_stem_length(output), output);
    for (int number = 2; !is_free(store, path); number++)
        path = hy_arena_print(arena, "%.*s.failed-%d.h5", hy_path_stem_length(output), output, number);
    return path;
}

static void append_moment(const hy_store *store, hy_error *error) {
    const hy_pauses *pauses = &store->stages->pauses;
    if (pauses->top && pauses->top_progress->active && hy_stage_takes_steps(pauses->top))
        hy_error_append(error, ", after step %" PRId64 " of '%s',", pauses->top_progress->steps,
                        pauses->top->name);
}

void hy_failure_save(hy_store *store) {
    hy_process *process = store->process;
    hy_error cause = *process->error;
    if (!cause.keeps_work || !store->program->settings.output) return;
    *process->error = (hy_error){0};
    process->ended = false;
    hy_text path = {0};
    if (hy_save_all(store) && hy_process_leads(process)) {
        hy_text_print(&path, "%s", choose_path(store));
        hy_output_set_text(store->output, "hyapp", "failure", cause.message);
        hy_output_set_text(store->output, "hyapp", mark, hy_path_name(store->paths.output));
    }
    hy_world_broadcast_text(process->world, 0, &path);
    if (!process->ended && hy_files_publish_failed(store, path.data)) {
        hy_error_append(&cause, ". The work so far");
        append_moment(store, &cause);
        hy_error_append(&cause, " is in '%s'", path.data);
    } else {
        hy_error_append(&cause, ". The work so far is lost: %s", process->error->message);
        cause.status = HY_FAILED;
    }
    hy_text_free(&path);
    *process->error = cause;
    process->ended = true;
}
