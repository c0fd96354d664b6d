// The layout of a skeleton. Numbers are 64 bits, little-endian. Any change here needs a new version of the
// checkpoint format.
//
//     the file's length
//     the id's offset, and its 16 bytes
//     the number of places; for each, in ascending order, its first byte and its end
//     the number of pending trims; for each, the final length, the length of the path, and the path
//     the bytes of the file before, between and after the places
#include "io/write/skeleton.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// What lies between place `index` and the one before; `index` may be one past the last.
static hy_range gap_before(const hy_places *places, int index, int64_t length) {
    return (hy_range){index ? places->at[index - 1].end : 0,
                      index < places->count ? places->at[index].first : length};
}

// HDF5 cuts freed space off the end of a file. Allocating one last byte, which is never freed, keeps
// the file at least as long as the skeleton says.
static bool pin_length(hy_writer *writer) {
    return hy_writer_expect(writer, H5Fincrement_filesize(writer->file, 1) >= 0);
}

static void put_number(hy_text *skeleton, int64_t number) {
    uint64_t little = htole64((uint64_t)number);
    hy_text_append(skeleton, &little, sizeof little);
}

static void put_file_bytes(const hy_file *file, hy_text *skeleton, hy_range bytes) {
    char block[1 << 16];
    for (int64_t at = bytes.first; at < bytes.end; at += (int64_t)sizeof block) {
        size_t count = HY_MIN(sizeof block, (size_t)(bytes.end - at));
        hy_file_read(file, at, block, (int64_t)count);
        if (!hy_ok(file->error)) return;
        hy_text_append(skeleton, block, count);
    }
}

void hy_skeleton_save(hy_writer *writer, const hy_places *places, const hy_series_set *series,
                      hy_text *skeleton) {
    hy_part_file *part = writer->part;
    struct stat status = {0};
    if (!hy_ok(writer->error) || !pin_length(writer) || !hy_writer_flush(writer) ||
        !hy_part_file_expect(part,
                             fsync(part->file.descriptor) == 0 && fstat(part->file.descriptor, &status) == 0))
        return;
    put_number(skeleton, status.st_size);
    put_number(skeleton, part->id.offset);
    hy_text_append(skeleton, part->id.bytes, sizeof part->id.bytes);
    put_number(skeleton, places->count);
    for (int i = 0; i < places->count; i++) {
        put_number(skeleton, places->at[i].first);
        put_number(skeleton, places->at[i].end);
    }
    put_number(skeleton, series->trims.count);
    for (int i = 0; i < series->trims.count; i++) {
        const hy_trim *trim = &series->trims.at[i];
        put_number(skeleton, trim->length);
        put_number(skeleton, (int64_t)strlen(trim->path));
        hy_text_append(skeleton, trim->path, strlen(trim->path));
    }
    for (int i = 0; i <= places->count; i++)
        put_file_bytes(&part->file, skeleton, gap_before(places, i, status.st_size));
}

typedef struct {
    const char *next;
    size_t left;
    bool damaged;
} reader;

static const char *take_bytes(reader *from, int64_t count) {
    from->damaged = from->damaged || count < 0 || (size_t)count > from->left;
    if (from->damaged) return NULL;
    from->left -= (size_t)count;
    from->next += count;
    return from->next - count;
}

static void take_copy(reader *from, void *copy, size_t count) {
    const char *bytes = take_bytes(from, (int64_t)count);
    if (bytes) memcpy(copy, bytes, count);
}

static int64_t take_number(reader *from, int64_t least) {
    uint64_t little = 0;
    take_copy(from, &little, sizeof little);
    int64_t number = (int64_t)le64toh(little);
    from->damaged = from->damaged || number < least;
    return number;
}

// Reads all but the file's bytes, and checks that just those are left. Returns the file's length.
static int64_t take_lists(hy_writer *writer, hy_places *places, hy_series_set *series, reader *from) {
    hy_part_file *part = writer->part;
    int64_t length = take_number(from, 0), end = 0;
    part->id.offset = take_number(from, 0);
    take_copy(from, part->id.bytes, sizeof part->id.bytes);
    for (int64_t left = take_number(from, 0); left > 0 && !from->damaged; left--) {
        int64_t first = take_number(from, end);
        end = take_number(from, first);
        HY_APPEND(&writer->arena, *places, (hy_range){first, end});
    }
    for (int64_t left = take_number(from, 0); left > 0 && !from->damaged; left--) {
        int64_t final_length = take_number(from, 0), path_length = take_number(from, 0);
        const char *path = take_bytes(from, path_length);
        if (path)
            HY_APPEND(&writer->arena, series->trims,
                      (hy_trim){hy_arena_string(&writer->arena, path, (size_t)path_length), final_length});
    }
    size_t gaps = 0;
    for (int i = 0; !from->damaged && i <= places->count; i++)
        gaps += (size_t)hy_range_length(gap_before(places, i, length));
    from->damaged = from->damaged || gaps != from->left || part->id.offset >= length;
    return length;
}

static const char *find_mismatch(const hy_part_file *part, int64_t length) {
    unsigned char id[sizeof part->id.bytes];
    if (part->created) return "is missing";
    bool has_id = pread(part->file.descriptor, id, sizeof id, part->id.offset) == sizeof id;
    if (has_id && memcmp(id, part->id.bytes, sizeof id) != 0) return "is from another run";
    return has_id && lseek(part->file.descriptor, 0, SEEK_END) >= length ? NULL : "has been cut short";
}

void hy_skeleton_restore(hy_writer *writer, hy_places *places, hy_series_set *series, const void *skeleton,
                         size_t bytes) {
    if (!hy_ok(writer->error)) return;
    hy_part_file *part = writer->part;
    reader from = {.next = skeleton, .left = bytes};
    int64_t length = take_lists(writer, places, series, &from);
    const char *mismatch = from.damaged ? "has a damaged checkpoint" : find_mismatch(part, length);
    if (mismatch) {
        hy_refuse_to_resume(writer->error, part->file.path, mismatch);
        return;
    }
    if (part->contested && !hy_part_file_renew(part, true)) return;
    part->begun = true;
    if (!hy_part_file_expect(part, ftruncate(part->file.descriptor, length) == 0)) return;
    for (int i = 0; i <= places->count; i++) {
        hy_range gap = gap_before(places, i, length);
        int64_t count = hy_range_length(gap);
        hy_file_write(&part->file, gap.first, take_bytes(&from, count), count);
    }
    if (hy_ok(writer->error)) hy_writer_reopen(writer);
    if (hy_ok(writer->error)) pin_length(writer);
}
