#include "io/read/variable.h"

#include "base/names.h"
#include "io/file/paths.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/deflated.h"
#include "io/read/netcdf.h"
#include "io/read/slice.h"
#include "io/read/source.h"
#include "io/read/storage.h"
#include "io/zarr/chunks.h"
#include "numeric/arithmetic.h"

#include <limits.h>
#include <stdio.h>

enum { STAGING_BYTES = 4 << 20, LEAST_SHARED_CELLS = 1 << 16 };

// More than for HDF5, since writers of Zarr choose by default chunks that are long along every axis.
static const double MOST_ZARR_CACHE_BYTES = 0x1p31;

bool hy_variable_open(hy_variable *v, const hy_source *source, bool with_coordinates, hy_source_info *info,
                      hy_error *error) {
    *v = (hy_variable){source, .decoder.stored_type = H5I_INVALID_HID};
    v->file = hy_source_open_file(source, &v->foreign, with_coordinates, error);
    v->dataset = v->file < 0 ? v->file : hy_source_open_dataset(source, v->file, error);
    return v->dataset >= 0 && hy_decoder_open(&v->decoder, source, v->dataset, info, error) &&
           hy_slice_all(&v->hyperslab, source, v->dataset, error);
}

static bool is_foreign(const hy_variable *v) { return v->foreign.classic.is_open || v->foreign.zarr.is_open; }

static uint64_t identity_of(const hy_variable *v) {
    char name[PATH_MAX] = "";
    H5Fget_name(v->dataset, name, sizeof name);
    hy_identity file = hy_identity_of(is_foreign(v) ? v->source->path : name);
    H5Iget_name(v->dataset, name, sizeof name);
    return hy_mix(hy_mix(hy_name_hash(name), file.device), file.inode);
}

// A dataset's chunk cache is fixed when it is opened, and its chunks are known only after.
static void reopen_with_cache(hy_variable *v) {
    HY_HANDLE access = hy_chunk_cache_properties(&v->cache);
    hy_handle_close(&v->dataset);
    hy_text path = hy_netcdf_dataset_path(v->file, v->source->dataset);
    v->dataset = H5Dopen2(v->file, path.data, access);
    hy_text_free(&path);
}

bool hy_variable_prepare(hy_variable *v, int readers, hy_text *files, hy_source_info *info, hy_error *error) {
    const hy_zarr *zarr = &v->foreign.zarr;
    if (!is_foreign(v) && !hy_storage_check(v->source, v->file, &v->hyperslab, &v->decoder, files, error))
        return false;
    if (zarr->is_open) {
        const hy_stored_chunks chunking = {zarr->array.chunk, zarr->array.size, true, MOST_ZARR_CACHE_BYTES};
        v->cache = hy_chunk_cache_for(&chunking, &v->hyperslab, 1);
        hy_text_append(files, zarr->folders.data, zarr->folders.length);
    } else {
        v->cache = hy_chunk_cache_of(v->dataset, &v->hyperslab, readers);
    }
    info->type = v->decoder.default_type;
    info->identity = identity_of(v);
    info->chunk_rows = v->cache.chunk_rows;
    hy_attribute_read_text(v->dataset, "units", info->units, sizeof info->units);
    if (hy_attribute_exists(v->dataset, "MATLAB_class"))
        snprintf(info->note, sizeof info->note,
                 "'%.64s' is read as stored, with MATLAB's axes reversed: its A(i,j) is [j-1,i-1] here",
                 v->source->dataset);
    else if (v->cache.thrashes)
        snprintf(info->note, sizeof info->note,
                 "'%.64s' will be slow to read: its compressed chunks span too many rows to stay in memory; "
                 "%s can make them shorter along axis 0",
                 v->source->dataset, zarr->is_open ? "xarray's chunk()" : "h5repack or nccopy");
    if (v->cache.chunked && readers && !is_foreign(v)) reopen_with_cache(v);
    return true;
}

// NULL where HDF5 or NetCDF must do the reading.
static hy_inflater *open_inflater(hy_variable *v, int threads) {
    hy_zarr *zarr = &v->foreign.zarr;
    hy_chunk_source chunks;
    if (zarr->is_open) {
        chunks = hy_zarr_chunks(&zarr->array, threads, &zarr->fault);
        const int64_t kept = HY_MIN(v->cache.layer, (int64_t)(v->cache.bytes / zarr->array.chunk_bytes));
        return hy_inflater_open(&chunks, &v->hyperslab, kept, threads);
    }
    return v->cache.chunked && !v->cache.thrashes &&
                   hy_deflated_source(&chunks, v->dataset, &v->hyperslab, v->decoder.stored_type, threads)
               ? hy_inflater_open(&chunks, &v->hyperslab, v->cache.layer, threads)
               : NULL;
}

static bool read_stored(hy_variable *v, const hy_box *box, void *stored, hy_error *error) {
    if (v->inflater && hy_inflater_read(v->inflater, box, stored)) return true;
    hy_inflater_close(v->inflater);
    v->inflater = NULL;
    if (v->foreign.zarr.is_open) return hy_fail(error, HY_REFUSED, "%s", v->foreign.zarr.fault.message);
    const hy_classic *classic = &v->foreign.classic;
    hy_phrase reason;
    bool done = classic->is_open ? hy_classic_read(classic, &v->hyperslab, box, stored, &reason)
                                 : hy_hyperslab_read(&v->hyperslab, v->dataset, box, v->decoder.stored_type,
                                                     stored, &reason);
    return done ||
           hy_source_refuse(v->source, error, "cannot be read (%s); if the file is damaged, copy it again",
                            reason.text);
}

static unsigned decode(const hy_decoder *decoder, const hy_read_context *reading, int64_t cells, hy_type type,
                       char *values) {
    int64_t size = (int64_t)H5Tget_size(decoder->stored_type);
    unsigned doubts = 0;
#pragma omp parallel for num_threads(reading->threads) reduction(| : doubts) if (cells >= LEAST_SHARED_CELLS)
    for (int64_t first = 0; first < cells; first += HY_DECODED_CELLS)
        doubts |= hy_decoder_apply(decoder, (const char *)reading->staging + first * size,
                                   HY_MIN(HY_DECODED_CELLS, cells - first), type,
                                   values + first * hy_type_size(type));
    return doubts;
}

static bool refuse_doubts(const hy_variable *v, unsigned doubts, hy_error *error) {
    if (doubts & HY_DOUBT_DEFAULT_FILL)
        return hy_source_refuse(
            v->source, error,
            "has no _FillValue, but holds %.0Lf, NetCDF's default fill value; 'decode = strict' "
            "takes that for missing, and 'decode = lenient' for a number",
            v->decoder.default_fill);
    return hy_source_refuse(
        v->source, error,
        "has integers beyond 2^53, which float64 would round; 'type = float64' allows that");
}

bool hy_variable_read(hy_variable *v, hy_read_context *reading, const hy_box *box, hy_type type, void *values,
                      hy_error *error) {
    if (!v->has_begun) v->inflater = open_inflater(v, reading->threads);
    v->has_begun = true;
    v->hyperslab.threads = reading->threads;
    if (hy_decoder_is_identity(&v->decoder, type)) return read_stored(v, box, values, error);
    if (!reading->staging) reading->staging = hy_reallocate(NULL, STAGING_BYTES);
    int64_t most = STAGING_BYTES / (int64_t)H5Tget_size(v->decoder.stored_type);
    char *next = values;
    for (hy_box piece = {0}; hy_box_next_piece(box, most, &piece);) {
        if (!read_stored(v, &piece, reading->staging, error)) return false;
        unsigned doubts = decode(&v->decoder, reading, hy_box_cells(&piece), type, next);
        reading->has_misfit |= doubts & HY_DOUBT_MISFIT;
        if (doubts & ~(unsigned)HY_DOUBT_MISFIT) return refuse_doubts(v, doubts, error);
        next += hy_box_cells(&piece) * hy_type_size(type);
    }
    return true;
}

void hy_variable_close(hy_variable *v) {
    if (!v->source) return;
    hy_inflater_close(v->inflater);
    hy_decoder_close(&v->decoder);
    hy_handle_close(&v->dataset);
    hy_handle_close(&v->file);
    hy_foreign_close(&v->foreign);
    v->source = NULL;
}
