#include "stage/targets.h"

#include "io/picture.h"
#include "stage/dump.h"
#include "stage/stage.h"

#include <dirent.h>

typedef struct {
    hy_identity identity;
    const char *path;
    const char *role; // NULL for a picture, a text or a dump
} known_file;

typedef HY_LIST(known_file) known_files;

static void add_file(hy_run *run, known_files *files, const char *path, const char *role) {
    HY_APPEND(&run->arena, *files, (known_file){hy_identity_of(path), path, role});
}

// False if the path is a known file.
static bool check_target(hy_run *run, const known_files *files, const char *path) {
    hy_identity own = hy_identity_of(path);
    HY_EACH (file, *files) {
        if (!hy_identity_equal(own, file->identity)) continue;
        if (file->role)
            hy_fail(run->error, HY_REFUSED, "cannot write '%s': it is %s '%s'; choose another name", path,
                    file->role, file->path);
        else
            hy_log_warn(run->log, "several sections write '%s', and only the last will be kept", path);
        return false;
    }
    return true;
}

static void check_side_file(hy_run *run, known_files *files, const char *path) {
    if (check_target(run, files, path)) add_file(run, files, path, NULL);
}

static void check_output(hy_run *run, known_files *files) {
    const char *paths[] = HY_ALL_PATHS(run->paths);
    for (int n = 0; n < HY_COUNT(paths); n++) check_target(run, files, paths[n]);
    for (int n = 0; n < HY_COUNT(paths); n++)
        add_file(run, files, paths[n], n ? "the output's working file" : "the output");
    hy_output_check(run->paths.output, run->options->force, run->error);
}

static void check_dump(hy_run *run, known_files *files, int rank) {
    hy_paths slabs = hy_paths_of(&run->arena, hy_dump_path(run, rank, "h5"));
    check_side_file(run, files, hy_dump_path(run, rank, "log"));
    check_side_file(run, files, slabs.output);
    check_side_file(run, files, slabs.part);
}

// The kernels are not planned yet, so every file that is named like one's source counts.
static void check_kernel_sources(hy_run *run, const known_files *files) {
    DIR *folder = opendir(run->options->dump);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (hy_dump_may_name_kernel(run, entry->d_name))
            check_target(run, files, hy_arena_print(&run->arena, "%s/%s", run->options->dump, entry->d_name));
    closedir(folder);
}

static void check_texts(hy_run *run, known_files *files, const hy_probe *probe) {
    bool shared = hy_probe_text_is_shared(probe);
    for (int rank = 0; rank < (shared ? 1 : run->world->size); rank++)
        check_side_file(run, files, hy_probe_text_path(run, probe, rank));
    if (shared) hy_path_check_folder(probe->text, run->error); // other ranks may see other folders
}

static void check_picture(hy_run *run, known_files *files, const char *path) {
    if (!hy_picture_supported())
        hy_log_warn(run->log, "hyapp was built without libpng, so it will not draw '%s'", path);
    else if (hy_path_check_folder(path, run->error))
        check_side_file(run, files, path);
}

static void check_targets(hy_run *run) {
    const hy_program *program = run->program;
    const hy_manifest *inputs = run->inputs;
    known_files files = {0};
    add_file(run, &files, run->options->config, "the config");
    for (int n = 0; n < inputs->paths.count; n++) add_file(run, &files, inputs->paths.at[n], "the input");
    check_output(run, &files);
    for (int n = 0; n < program->arrays.count; n++)
        if (program->arrays.at[n]->picture) check_picture(run, &files, program->arrays.at[n]->picture);
    for (int n = 0; n < program->stages.count; n++)
        if (program->stages.at[n]->probe.text) check_texts(run, &files, &program->stages.at[n]->probe);
    if (!run->options->dump) return;
    for (int rank = 0; rank < run->world->size; rank++) check_dump(run, &files, rank);
    check_kernel_sources(run, &files);
}

bool hy_targets_check(hy_run *run) {
    if (hy_run_leads(run)) check_targets(run);
    return hy_run_agree(run);
}
