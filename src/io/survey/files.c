#include "io/survey/files.h"

#include "base/names.h"
#include "io/survey/names.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_BRACES = 256 };

static bool is_glob(const char *pattern, const char *path) {
    struct stat status;
    return strpbrk(pattern, "*?[{") && lstat(path, &status) != 0;
}

bool hy_files_need_joining(const hy_source *source) {
    return source->stack || source->pattern_count > 1 ||
           (source->pattern_count && is_glob(source->patterns[0], source->path));
}

bool hy_files_are_globbed(const hy_source *source) {
    for (int n = 0; n < source->pattern_count; n++)
        if (strpbrk(source->patterns[n], "*?[")) return true;
    return false;
}

typedef struct {
    hy_arena *arena;
    hy_file_list *files;
    hy_error *error;
    hy_names seen;      // by their real paths
    const char *folder; // that the pattern starts in
} listing;

static bool add_file(listing *l, const char *path) {
    char *real = realpath(path, NULL), *kept = hy_arena_print(l->arena, "%s", path);
    const char *key = hy_arena_print(l->arena, "%s", real ? real : path),
               *earlier = hy_names_find(&l->seen, key);
    free(real);
    if (earlier && !strcmp(earlier, path))
        return hy_fail(l->error, HY_REFUSED, "'%s' is among the files twice", path);
    if (earlier)
        return hy_fail(l->error, HY_REFUSED, "'%s' and '%s' are the same file; name it once", earlier, path);
    hy_names_put(l->arena, &l->seen, key, kept);
    HY_APPEND(l->arena, *l->files, kept);
    return true;
}

// Passing over a folder that cannot be listed would lose its files without a word.
static int is_fatal(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

static bool add_matches(listing *l, const char *pattern) {
    hy_text whole = {0};
    for (const char *at = l->folder; *at; at++)
        hy_text_print(&whole, "%s%c", strchr("*?[]\\", *at) ? "\\" : "", *at);
    hy_text_print(&whole, "%s", pattern);
    glob_t found;
    int status = glob(whole.data, GLOB_NOSORT, is_fatal, &found);
    hy_text_free(&whole);
    bool done = !status || hy_fail(l->error, HY_REFUSED, "%s '%s%s'",
                                   status == GLOB_NOMATCH ? "no file matches" : "cannot list a folder of",
                                   l->folder, pattern);
    if (done) hy_names_sort((const char **)found.gl_pathv, (int)found.gl_pathc);
    for (size_t n = 0; done && n < found.gl_pathc; n++) done = add_file(l, found.gl_pathv[n]);
    globfree(&found);
    return done;
}

// The next of the marks that is not escaped, nor within braces that open on the way; or the text's end.
static const char *find_mark(const char *at, const char *marks) {
    for (int depth = 0; *at && (depth || !strchr(marks, *at)); at += *at == '\\' && at[1] ? 2 : 1)
        depth += (*at == '{') - (*at == '}' && depth);
    return at;
}

// Each path that braces spell must add a new file, so the work ends with the files that there are.
static bool add_expansions(listing *l, const char *pattern, int braces) {
    const char *open = find_mark(pattern, "{"), *close = *open ? find_mark(open + 1, "}") : open;
    if (!*close) return add_matches(l, pattern);
    if (braces == MOST_BRACES)
        return hy_fail(l->error, HY_REFUSED, "a path has more braces than the limit of %d", MOST_BRACES);
    bool done = true;
    for (const char *first = open + 1, *end; done && first <= close; first = end + 1) {
        end = find_mark(first, ",}");
        hy_text spelt = {0};
        hy_text_print(&spelt, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - first), first,
                      close + 1);
        done = add_expansions(l, spelt.data, braces + 1);
        hy_text_free(&spelt);
    }
    return done;
}

bool hy_files_list(const hy_source *source, hy_arena *arena, hy_file_list *files, hy_error *error) {
    listing l = {arena, files, error};
    for (int n = 0; n < source->pattern_count; n++) {
        const char *pattern = source->patterns[n];
        l.folder = pattern[0] == '/' ? "" : source->folder;
        const char *path = hy_arena_print(arena, "%s%s", l.folder, pattern);
        if (!(is_glob(pattern, path) ? add_expansions(&l, pattern, 0) : add_file(&l, path))) return false;
    }
    return true;
}
