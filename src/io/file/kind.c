#include "io/file/kind.h"

#include "base/text.h"

#include <regex.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD_BYTES = 64 << 10 };

static bool is_zero(const hy_text *head, size_t first, size_t end) {
    while (first < end && first < head->length && !head->data[first]) first++;
    return first == end;
}

// HDF5 may be unable to open it. But hyapp alone gives a superblock of version 2 a page to itself, with the
// root group on the next; a program that copies the file lays it out anew.
static bool is_part(const hy_text *head) {
    enum { ROOT_ADDRESS_AT = 36, SUPERBLOCK_BYTES = 48 };
    return is_zero(head, SUPERBLOCK_BYTES, 4096) && !memcmp(head->data, "\x89HDF\r\n\x1A\n\2\10\10", 11) &&
           !memcmp(head->data + ROOT_ADDRESS_AT, "\0\x10\0\0\0\0\0\0", 8);
}

// Its first page holds only two hashes.
static bool is_scratch(const hy_text *head) { return is_zero(head, 32, 4096); }

// The header is written last.
static bool is_checkpoint(const hy_text *head) {
    return !strncmp(head->data, "hyappckp", 8) || is_zero(head, 0, 64);
}

static const struct {
    const char *name;
    const char *pattern; // or else
    bool (*test)(const hy_text *head);
} kinds[] = {
    [HY_KIND_PART] = {"hyapp's work in progress", .test = is_part},
    [HY_KIND_OWNER] = {"the nonce of a run", "^hyapp run [0-9a-f]+\n$"},
    [HY_KIND_SCRATCH] = {"hyapp's scratch file", .test = is_scratch},
    [HY_KIND_CHECKPOINT] = {"a checkpoint of hyapp", .test = is_checkpoint},
    [HY_KIND_PICTURE] = {"a PNG", "^\x89PNG\r\n\x1A\n"},
    [HY_KIND_PROBE_TEXT] =
        {"a probe's table",
         "^([0-9]{4,} -?[0-9]{2,} +[0-9]+ {6,}[0-9]+ +[0-9]+ {6,}[0-9]+ +[0-9]+ +[0-9]+\n)+"
         "[-0-9 ]*$"},
    [HY_KIND_LOG] = {"a rank's log", "^rank [0-9]+ of [0-9]+, local rank "},
    [HY_KIND_KERNEL] = {"a kernel's source", "^#define HY_"},
};

static bool fits_pattern(const char *text, const char *pattern) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0) return false;
    bool fits = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return fits;
}

bool hy_file_holds_data(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

bool hy_kind_matches(const char *path, hy_file_kind kind) {
    hy_text head = {0};
    bool matches =
        hy_file_holds_data(path) && hy_text_load(&head, path, HEAD_BYTES) &&
        (kinds[kind].test ? kinds[kind].test(&head) : fits_pattern(head.data, kinds[kind].pattern));
    hy_text_free(&head);
    return matches;
}

bool hy_kind_check(const char *path, hy_file_kind kind, hy_error *error) {
    // In this order, a file that its run removes meanwhile is not taken for a foreign one.
    return hy_kind_matches(path, kind) || !hy_file_holds_data(path) ||
           hy_fail(error, HY_REFUSED,
                   "'%s' exists and is not %s; move it, choose another name, or replace it with --force",
                   path, kinds[kind].name);
}
