#include "io/write/writer.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/driver.h"

#include <string.h>

enum {
    FORMAT_VERSION = 1,
    METADATA_CACHE_BYTES = 2 << 20,
    TABLE_CACHE_BYTES = 128 << 10,
    TABLE_CACHE_BUCKETS = 61
};

bool hy_writer_expect(hy_writer *writer, bool done) {
    return done || hy_fail(writer->error, HY_FAILED, "cannot write '%s': %s", writer->part->file.path,
                           hy_hdf5_reason().text);
}

const char *hy_writer_keep(hy_writer *writer, const char *text) {
    return hy_arena_string(&writer->arena, text, strlen(text));
}

static hid_t access_properties(hy_writer *writer) {
    hid_t access = hy_driver_access(writer->error);
    // Later formats mark a file that is open for writing, and would refuse a restored skeleton.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    // HDF5 reads beyond the end of an object header, and may later write those bytes back, over values that
    // a rank has written meanwhile. With every allocation on pages of its own, they never include a place.
    H5Pset_alignment(access, 1, HY_FILE_ALIGNMENT);
    H5Pset_meta_block_size(access, 0);
    H5Pset_small_data_block_size(access, 0);
    H5Pset_sieve_buf_size(access, 0);
    H5Pset_cache(access, 0, TABLE_CACHE_BUCKETS, TABLE_CACHE_BYTES, 0);

    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
    return access;
}

// Claims bytes at the end of the file that HDF5 will never use, and writes the id there.
static void write_id(hy_writer *writer) {
    haddr_t end;
    if (hy_writer_expect(writer, H5Fget_eoa(writer->file, &end) >= 0 &&
                                     H5Fincrement_filesize(writer->file, sizeof writer->part->id.bytes) >= 0))
        hy_part_file_write_id(writer->part, (int64_t)end);
}

void hy_writer_start(hy_writer *writer) {
    hy_part_file *part = writer->part;
    if (!hy_part_file_confirm(part) || (!part->created && !hy_part_file_renew(part, false))) return;
    HY_HANDLE access = access_properties(writer);
    part->begun = true;
    writer->file = H5Fcreate(part->file.path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (!hy_writer_expect(writer, writer->file >= 0)) return;
    write_id(writer);
    hy_writer_expect(
        writer, hy_attribute_write(writer->file, "format_version", H5T_NATIVE_INT, &(int){FORMAT_VERSION}) &&
                    hy_attribute_write_text(writer->file, "hyapp_version", HYAPP_VERSION) &&
                    H5Fflush(writer->file, H5F_SCOPE_LOCAL) >= 0);
}

bool hy_writer_flush(hy_writer *writer) {
    return hy_writer_expect(writer, H5Fflush(writer->file, H5F_SCOPE_LOCAL) >= 0);
}

void hy_writer_reopen(hy_writer *writer) {
    HY_HANDLE access = access_properties(writer);
    writer->file = H5Fopen(writer->part->file.path, H5F_ACC_RDWR, access);
    hy_writer_expect(writer, writer->file >= 0);
}

const char *hy_writer_numbered(hy_writer *writer, const char *name, int number) {
    return number > 1 ? hy_arena_print(&writer->arena, "%s_%d", name, number) : name;
}

bool hy_writer_has(hy_writer *writer, const char *path) {
    return H5Lexists(writer->file, path, H5P_DEFAULT) > 0;
}

static hid_t link_properties(void) {
    hid_t link = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(link, true);
    return link;
}

hid_t hy_writer_create_dataset(hy_writer *writer, const char *path, hid_t type, hid_t space, hid_t creation) {
    HY_HANDLE link = link_properties();
    hid_t dataset = H5Dcreate2(writer->file, path, type, space, link, creation, H5P_DEFAULT);
    hy_writer_expect(writer, dataset >= 0);
    return dataset;
}

hid_t hy_writer_require_dataset(hy_writer *writer, const char *path, hid_t type, hid_t space,
                                hid_t creation) {
    return hy_writer_has(writer, path) ? H5Dopen2(writer->file, path, H5P_DEFAULT)
                                       : hy_writer_create_dataset(writer, path, type, space, creation);
}

hid_t hy_writer_require_group(hy_writer *writer, const char *path) {
    HY_HANDLE link = link_properties();
    hid_t group = hy_writer_has(writer, path)
                      ? H5Gopen2(writer->file, path, H5P_DEFAULT)
                      : H5Gcreate2(writer->file, path, link, H5P_DEFAULT, H5P_DEFAULT);
    hy_writer_expect(writer, group >= 0);
    return group;
}
