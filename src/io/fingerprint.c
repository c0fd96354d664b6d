#include "io/fingerprint.h"

#include <stdio.h>
#include <sys/stat.h>

enum { LARGEST_READ = 256 << 20 };

static void add_file(hy_text *marks, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    hy_text_print(marks, "%lld\n", (long long)status.st_size);
    FILE *file = status.st_size <= LARGEST_READ ? fopen(path, "rbe") : NULL;
    if (!file) {
        hy_text_print(marks, "%lld.%ld\n", (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        return;
    }
    char block[1 << 16];
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        hy_text_print(marks, "%s\n", hy_hash_spell(hy_hash_of(block, bytes)).text);
    fclose(file);
}

hy_hash hy_fingerprint_of(const char *formulas, const char *const *files, int file_count) {
    hy_text marks = {0};
    hy_text_print(&marks, "%s", formulas);
    for (int n = 0; n < file_count; n++) add_file(&marks, files[n]);
    hy_hash hash = hy_hash_of(marks.data, marks.length);
    hy_text_free(&marks);
    return hash;
}
