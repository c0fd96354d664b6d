#include "io/file/manifest.h"

#include "io/file/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_READ = 256 << 20 };

static hy_stamp stamp_of(const char *path) {
    struct stat status = {0};
    stat(path, &status);
    return (hy_stamp){status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ino,
                      status.st_ctim};
}

// A file that is both named and linked has an entry as each.
static void add_file(hy_manifest *manifest, const char *path, const char *named, bool linked) {
    char *key = hy_arena_print(manifest->arena, "%d%s", linked, path);
    if (hy_names_find(&manifest->known, key)) return;
    hy_names_put(manifest->arena, &manifest->known, key, key);
    HY_APPEND(manifest->arena, manifest->paths, key + 1);
    HY_APPEND(manifest->arena, manifest->entries, (hy_manifest_entry){stamp_of(path), named, linked});
}

void hy_manifest_add_named(hy_manifest *manifest, const char *path) { add_file(manifest, path, path, false); }

void hy_manifest_add_archive(hy_manifest *manifest, const char *named, const hy_archive *archive) {
    for (int64_t n = 0; n < archive->count; n++)
        add_file(manifest, hy_archive_path(archive, n), named, false);
}

void hy_manifest_add_linked(hy_manifest *manifest, const char *named, const hy_text *files) {
    hy_identity own = hy_identity_of(named);
    for (const char *path = files->data; path < files->data + files->length; path += strlen(path) + 1)
        if (!hy_identity_equal(own, hy_identity_of(path))) add_file(manifest, path, named, true);
}

// A file that is moved over another may have its size and time. A new inode alone does not show that, since
// some network file systems renumber theirs; nor does a new status, which a chmod gives too.
static bool has_changed(hy_stamp old, hy_stamp now) {
    return old.size != now.size || old.seconds != now.seconds || old.nanoseconds != now.nanoseconds ||
           (old.inode != now.inode &&
            memcmp(&old.status_changed, &now.status_changed, sizeof(struct timespec)) != 0);
}

static bool check_file(const hy_manifest *manifest, int number, hy_error *error) {
    return !has_changed(manifest->entries.at[number].stamp, stamp_of(manifest->paths.at[number])) ||
           hy_fail_keeping_work(error, "the input '%s' changed during the run, which still needs it",
                                manifest->paths.at[number]);
}

bool hy_manifest_check(const hy_manifest *manifest, const char *named, hy_error *error) {
    for (int n = 0; n < manifest->paths.count; n++)
        if (!named || !strcmp(manifest->entries.at[n].named, named)) check_file(manifest, n, error);
    return hy_ok(error);
}

bool hy_manifest_begin_reading(hy_manifest *manifest, const char *named, hy_error *error) {
    HY_EACH (entry, manifest->entries) entry->in_use |= !strcmp(entry->named, named);
    return hy_manifest_check(manifest, named, error);
}

bool hy_manifest_end_reading(hy_manifest *manifest, hy_error *error) {
    for (int n = 0; n < manifest->paths.count; n++) {
        if (manifest->entries.at[n].in_use) check_file(manifest, n, error);
        manifest->entries.at[n].in_use = false;
    }
    return hy_ok(error);
}

static void mark_file(hy_text *marks, const char *path, hy_stamp stamp, bool by_contents) {
    hy_text_print(marks, "%" PRId64 "\n", stamp.size);
    FILE *file = by_contents ? fopen(path, "rbe") : NULL;
    if (!file) {
        hy_text_print(marks, "%" PRId64 ".%" PRId64 "\n", stamp.seconds, stamp.nanoseconds);
        return;
    }
    char block[1 << 16];
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        hy_text_print(marks, "%s\n", hy_hash_spell(hy_hash_of(block, bytes)).text);
    fclose(file);
}

void hy_manifest_mark(const hy_manifest *manifest, const hy_ints *order, bool with_linked, hy_text *marks) {
    HY_EACH (n, *order) {
        hy_stamp stamp = stamp_of(manifest->paths.at[*n]);
        mark_file(marks, manifest->paths.at[*n], stamp, stamp.size <= LARGEST_READ);
    }
    int64_t linked_bytes = 0; // a virtual dataset may have thousands of sources
    for (int n = 0; with_linked && n < manifest->paths.count; n++) {
        if (!manifest->entries.at[n].linked) continue;
        hy_stamp stamp = stamp_of(manifest->paths.at[n]);
        linked_bytes += stamp.size;
        mark_file(marks, manifest->paths.at[n], stamp, linked_bytes <= LARGEST_READ);
    }
}

hy_hash hy_archive_fingerprint(const hy_archive *archive) {
    hy_text marks = {0};
    int64_t bytes = 0;
    for (int64_t n = 0; n < archive->count; n++) {
        hy_stamp stamp = stamp_of(hy_archive_path(archive, n));
        bytes += stamp.size;
        mark_file(&marks, hy_archive_path(archive, n), stamp, bytes <= LARGEST_READ);
    }
    hy_hash hash = hy_hash_of(marks.data, marks.length);
    hy_text_free(&marks);
    return hash;
}
