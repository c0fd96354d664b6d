#include "io/write/tables.h"

#include "io/hdf5/datatype.h"
#include "io/write/arrays.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 2 * HY_FILE_ALIGNMENT };

static hid_t column_type(const hy_column *column) {
    switch (column->kind) {
    case HY_COLUMN_INT32: return H5Tcopy(H5T_NATIVE_INT32);
    case HY_COLUMN_INT64: return H5Tcopy(H5T_NATIVE_INT64);
    case HY_COLUMN_FLOAT64: return H5Tcopy(H5T_NATIVE_DOUBLE);
    case HY_COLUMN_TEXT: break;
    }
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, column->size);
    return text;
}

static hid_t row_type(const hy_output_table *table) {
    if (table->components.is_complex) return hy_datatype_create(HY_F64, true);
    if (!table->columns[0].name) return column_type(&table->columns[0]);
    hid_t row = H5Tcreate(H5T_COMPOUND, table->row_size);
    for (int i = 0; i < table->column_count; i++) {
        HY_HANDLE type = column_type(&table->columns[i]);
        H5Tinsert(row, table->columns[i].name, table->columns[i].offset, type);
    }
    return row;
}

static hy_series *create_table(hy_series_set *set, const hy_output_table *table) {
    const hy_whole row = hy_whole_of(&(hy_shape){0}, HY_F64, &table->components);
    HY_HANDLE type = row_type(table);
    hsize_t chunk[1 + HY_MAX_AXES] = {HY_MAX(CHUNK_BYTES / H5Tget_size(type) / (size_t)row.components, 1)};
    for (int axis = 0; axis < row.axes; axis++) chunk[1 + axis] = (hsize_t)row.length[axis];
    HY_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1 + row.axes, chunk);
    hy_series *series = hy_series_create(set, table->path, type, 1 + row.axes, chunk, creation);
    if (series) hy_dataset_note_components(set->writer, series->dataset, &row, 1);
    return series;
}

// The one column of a plain dataset may stand in a wider row. The caller frees it.
static void *column_of(const hy_output_table *table, const char *rows, size_t count) {
    const hy_column *column = table->columns;
    char *values = hy_allocate(count, column->size);
    for (size_t row = 0; row < count; row++)
        memcpy(values + row * column->size, rows + row * table->row_size + column->offset, column->size);
    return values;
}

void hy_tables_write_rows(hy_series_set *set, const hy_output_table *table, hy_range rows, const void *data) {
    hy_writer *writer = set->writer;
    if (!hy_ok(writer->error)) return;
    hy_series *series = hy_series_find(set, table->path);
    if (!series) series = create_table(set, table);
    if (!series || !hy_range_length(rows) || !hy_series_grow(writer, series, rows.end)) return;
    if (series->row_type < 0) series->row_type = row_type(table);
    hsize_t first[H5S_MAX_RANK] = {(hsize_t)rows.first}, count[H5S_MAX_RANK];
    memcpy(count, series->extent, sizeof count);
    count[0] = (hsize_t)hy_range_length(rows);
    HY_HANDLE in_memory = H5Screate_simple(series->rank, count, NULL);
    HY_HANDLE in_file = H5Dget_space(series->dataset);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first, NULL, count, NULL);
    void *column = table->columns[0].name ? NULL : column_of(table, data, count[0]);
    hy_writer_expect(writer, H5Dwrite(series->dataset, series->row_type, in_memory, in_file, H5P_DEFAULT,
                                      column ? column : data) >= 0);
    free(column);
}
