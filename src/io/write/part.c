// A lock turns a second run away. But locks may fail, or be local to a node, so a run also writes a nonce to
// OUTPUT.owner, and renames or removes a file only while that nonce is still there. The last run to start
// then wins. It moves to new files, since the loser goes on writing into the old ones until it notices.
#include "io/write/part.h"

#include "base/text.h"
#include "io/file/draft.h"
#include "io/file/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_NONCE_BYTES = 64 };

bool hy_part_file_expect(hy_part_file *part, bool done) {
    return done || hy_fail(part->error, HY_FAILED, "cannot write '%s': %s", part->file.path, strerror(errno));
}

// False if someone else has the lock. Any other failure means a file system without locks.
// Not flock, which is local to a node on GPFS; nor F_SETLK, which ends when HDF5 closes its own descriptor.
static bool try_lock(int descriptor) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(descriptor, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

// The run that holds the lock may rename or remove the file between any two of our calls; then we try again.
static bool lock_part(hy_part_file *part) {
    for (int attempt = 0; attempt < 8; attempt++) {
        const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
        part->file.descriptor = open(part->file.path, flags | O_CREAT | O_EXCL, 0666);
        part->created = part->file.descriptor >= 0;
        if (!part->created && errno == EEXIST) {
            part->file.descriptor = open(part->file.path, flags);
            if (part->file.descriptor < 0 && errno == ENOENT) continue;
        }
        if (part->file.descriptor < 0)
            return hy_fail(part->error, HY_REFUSED, "cannot write '%s': %s", part->file.path,
                           strerror(errno));
        bool taken = !try_lock(part->file.descriptor);
        part->file.is_open = true;
        if (!taken && hy_file_is_named(&part->file)) return true;
        close(part->file.descriptor);
        part->file.is_open = false;
        if (taken) break;
    }
    return hy_fail(part->error, HY_REFUSED,
                   "another run is writing '%s'; wait for it, or choose another output", part->paths.output);
}

// Whether holding the lock proves that the last owner has ended.
static bool lock_holds(const hy_part_file *part) {
    hy_file second = hy_file_open(part->file.path, HY_FILE_UPDATE, &(hy_error){0});
    bool refused = second.is_open && !try_lock(second.descriptor);
    hy_file_close(&second);
    return refused && hy_filesystem_of(part->file.path).locks_hold;
}

// Closing the file, and opening it for each read, keeps NFS from serving a stale nonce from its cache.
static void write_nonce(const hy_part_file *part, const char *nonce, hy_error *error) {
    hy_file file = hy_file_open(part->paths.owner, HY_FILE_CREATE, error);
    hy_file_write(&file, 0, nonce, (int64_t)strlen(nonce));
    hy_file_sync(&file);
    hy_file_close(&file);
}

static bool has_nonce(const hy_part_file *part) {
    hy_text found = {0};
    bool same = part->nonce && hy_text_load(&found, part->paths.owner, MOST_NONCE_BYTES) &&
                !strcmp(found.data, part->nonce);
    hy_text_free(&found);
    return same;
}

static bool take_ownership(hy_part_file *part) {
    hy_text found = {0};
    if (hy_text_load(&found, part->paths.owner, MOST_NONCE_BYTES))
        part->last_nonce = hy_arena_print(&part->arena, "%s", found.data);
    hy_text_free(&found);
    part->contested = part->last_nonce && !lock_holds(part);
    uint64_t random[2];
    if (!hy_part_file_expect(part, getentropy(random, sizeof random) == 0)) return false;
    part->nonce =
        hy_arena_print(&part->arena, "hyapp run %016" PRIx64 "%016" PRIx64 "\n", random[0], random[1]);
    unlink(part->paths.owner); // it may be a link
    write_nonce(part, part->nonce, part->error);
    unlink(part->paths.replacement);
    if (hy_ok(part->error)) return true;
    unlink(part->paths.owner);
    if (part->created) unlink(part->file.path);
    return false;
}

bool hy_part_file_claim(hy_part_file *part, const hy_paths *paths, hy_error *error) {
    *part = (hy_part_file){.error = error, .paths = *paths, .file = {paths->part, error}};
    if (!paths->output) {
        part->file = hy_file_open(paths->part, HY_FILE_UPDATE, error);
        return part->created = part->file.is_open;
    }
    if (!lock_part(part)) return false;
    if (part->created) hy_take_permissions(part->file.descriptor, paths->output, S_IRUSR | S_IWUSR);
    return take_ownership(part);
}

bool hy_part_file_is_ours(const hy_part_file *part) {
    return has_nonce(part) && hy_file_is_named(&part->file);
}

void hy_part_file_write_id(hy_part_file *part, int64_t offset) {
    hy_output_id *id = &part->id;
    id->offset = offset;
    if (hy_part_file_expect(part, getentropy(id->bytes, sizeof id->bytes) == 0))
        hy_file_write(&part->file, offset, id->bytes, sizeof id->bytes);
}

// A run that started at the same moment may have emptied the file.
static bool has_id(const hy_part_file *part) {
    unsigned char found[sizeof part->id.bytes];
    return !part->begun ||
           (pread(part->file.descriptor, found, sizeof found, part->id.offset) == sizeof found &&
            !memcmp(found, part->id.bytes, sizeof found));
}

bool hy_part_file_confirm(hy_part_file *part) {
    if (!hy_ok(part->error) || !part->paths.output) return hy_ok(part->error);
    if (!has_nonce(part))
        return hy_fail(part->error, HY_FAILED,
                       "another run has taken over '%s', or '%s' was removed; give each run its own output",
                       part->paths.output, part->paths.owner);
    return (hy_file_is_named(&part->file) && has_id(part)) ||
           hy_fail(part->error, HY_FAILED, "'%s' was removed or replaced during the run", part->file.path);
}

// Creates and locks a new file, renames it over `file`, and points `file` at it.
static void renew(hy_part_file *part, hy_file *file, bool with_contents) {
    if (!hy_part_file_confirm(part)) return;
    hy_file fresh = hy_file_open(part->paths.replacement, HY_FILE_CREATE, file->error);
    if (fresh.is_open) try_lock(fresh.descriptor);
    if (fresh.is_open && !hy_take_permissions(fresh.descriptor, part->paths.output, S_IRUSR | S_IWUSR))
        hy_take_permissions(fresh.descriptor, file->path, 0);
    if (with_contents) hy_file_copy(file, &fresh);
    if (hy_part_file_confirm(part)) hy_file_replace(fresh.path, file->path, file->error);
    if (hy_ok(part->error) && hy_ok(file->error)) {
        close(file->descriptor);
        file->descriptor = fresh.descriptor;
        return;
    }
    if (hy_file_is_named(&fresh)) unlink(fresh.path);
    hy_file_close(&fresh);
}

void hy_part_file_detach(hy_part_file *part, hy_file *file) {
    if (part->contested && file->is_open) renew(part, file, true);
}

bool hy_part_file_renew(hy_part_file *part, bool with_contents) {
    renew(part, &part->file, with_contents);
    return hy_ok(part->error);
}

// Here and in hy_part_file_release, OUTPUT.owner is dealt with before OUTPUT.part goes, since from then on
// the next run may write its own nonce there.
void hy_part_file_move(hy_part_file *part, const char *path) {
    if (!hy_part_file_confirm(part)) return;
    part->begun = true;
    unlink(part->paths.owner);
    hy_take_permissions(part->file.descriptor, path, 0);
    if (part->paths.beside_link)
        hy_draft_move(&part->file, path);
    else
        hy_file_replace(part->file.path, path, part->error);
}

void hy_part_file_publish(hy_part_file *part) { hy_part_file_move(part, part->paths.output); }

void hy_part_file_release(hy_part_file *part, bool keep) {
    if (part->file.is_open && has_nonce(part)) {
        if (!part->begun && part->last_nonce)
            write_nonce(part, part->last_nonce, &(hy_error){0});
        else
            unlink(part->paths.owner);
        if ((part->begun ? !keep : part->created) && hy_file_is_named(&part->file)) unlink(part->file.path);
    }
    if (part->file.is_open) close(part->file.descriptor);
    hy_arena_free(&part->arena);
}
