#include "kernel/cache.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool find_entry(hy_text *path, hy_hash key) {
    static const char *const places[][2] = {
        {"HYAPP_CACHE", ""}, {"XDG_CACHE_HOME", "/hyapp"}, {"HOME", "/.cache/hyapp"}};
    for (int n = 0; n < HY_COUNT(places); n++) {
        const char *folder = getenv(places[n][0]);
        if (!folder || !*folder) continue;
        hy_text_print(path, "%s%s/%s", folder, places[n][1], hy_hash_spell(key).text);
        return true;
    }
    return false;
}

bool hy_cache_read(hy_hash key, hy_text *binary) {
    hy_text path = {0};
    hy_hash checksum;
    bool found = find_entry(&path, key) && hy_text_load(binary, path.data, SIZE_MAX) &&
                 binary->length > sizeof checksum;
    if (found) {
        binary->length -= sizeof checksum;
        memcpy(&checksum, binary->data + binary->length, sizeof checksum);
        found = hy_hash_equal(checksum, hy_hash_of(binary->data, binary->length));
    }
    if (!found) hy_text_free(binary);
    hy_text_free(&path);
    return found;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void hy_cache_write(hy_hash key, const hy_text *binary) {
    hy_text path = {0}, draft = {0};
    if (!find_entry(&path, key)) return;
    make_folders(path.data);
    hy_text_print(&draft, "%s.XXXXXX", path.data);
    int file = mkstemp(draft.data);
    if (file >= 0) {
        hy_hash checksum = hy_hash_of(binary->data, binary->length);
        bool whole = write(file, binary->data, binary->length) == (ssize_t)binary->length &&
                     write(file, &checksum, sizeof checksum) == sizeof checksum;
        if (close(file) != 0 || !whole || rename(draft.data, path.data) != 0) unlink(draft.data);
    }
    hy_text_free(&path);
    hy_text_free(&draft);
}
