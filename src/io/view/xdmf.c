#include "io/view/xdmf.h"

#include "base/memory.h"
#include "base/path.h"
#include "grid/shape.h"
#include "io/file/draft.h"
#include "io/file/paths.h"
#include "io/hdf5/handle.h"
#include "io/write/arrays.h"
#include "io/write/output.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

// These first lines mark a file as written by hyapp.
static const char HEADER[] = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- Written by hyapp. -->\n";

// A final array, or a history of snapshots.
typedef struct {
    const char *name, *stage; // no stage for a final array
    hy_shape shape;           // of one frame
    int64_t frames;
    hy_phrase number; // XDMF's attributes for its type
    int rank;
    hsize_t extent[H5S_MAX_RANK];
    hy_range component_axes;
    hy_components components;
} array;

typedef struct {
    hy_arena arena;
    hid_t file;
    const char *file_name;
    HY_LIST(array) arrays;
    FILE *xml;
} description;

// Readers split FILE:PATH at a colon, take a backslash for a slash, and have no escape for either.
static bool is_expressible(const char *name) {
    if (strpbrk(name, ":\\")) return false;
    for (int length; *name; name += length) {
        uint32_t point = 0;
        length = hy_text_character(name, &point);
        bool fits_xml = point >= 0x20 && point != 0xFFFE && point != 0xFFFF && point <= 0x10FFFF;
        if (!length || !fits_xml) return false;
    }
    return true;
}

static void put_escaped(FILE *xml, const char *text) {
    for (; *text; text++)
        if (strchr("&<>\"'", *text))
            fprintf(xml, "&#%d;", *text);
        else
            fputc(*text, xml);
}

static hid_t open_dataset(hid_t file, const char *stage, const char *name) {
    hy_text path = {0};
    if (stage) hy_text_print(&path, "%s/" HY_SNAPSHOTS "/", stage);
    hy_text_print(&path, "%s", name);
    hid_t dataset = H5Dopen2(file, path.data, H5P_DEFAULT);
    hy_text_free(&path);
    return dataset;
}

// Readers have HDF5 widen float16 for them.
static hy_phrase spell_number_type(hid_t type) {
    const bool is_byte = H5Tget_size(type) == 1, is_float = H5Tget_class(type) == H5T_FLOAT;
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "NumberType=\"%s%s\" Precision=\"%zu\"",
             !is_float && H5Tget_sign(type) == H5T_SGN_NONE ? "U" : "",
             is_float  ? "Float"
             : is_byte ? "Char"
                       : "Int",
             is_float ? HY_MAX(H5Tget_size(type), 4) : H5Tget_size(type));
    return phrase;
}

// XDMF has no complex numbers.
static void find_array(description *all, const char *stage, const char *name) {
    HY_HANDLE dataset = open_dataset(all->file, stage, name);
    HY_HANDLE type = H5Dget_type(dataset);
    if (dataset < 0 || H5Tget_class(type) == H5T_COMPOUND) return;
    array found = {name, stage, .number = spell_number_type(type),
                   .component_axes = hy_dataset_component_axes(dataset)};
    found.rank = hy_dataset_extent(dataset, found.extent);
    const int first = stage ? 1 : 0, axes = found.rank - first - (int)hy_range_length(found.component_axes);
    if (axes < 2 || axes > 3 || !found.extent[0]) return;
    found.frames = stage ? (int64_t)found.extent[0] : 1;
    for (int axis = first; axis < found.rank; axis++) {
        const bool counts_components = axis >= found.component_axes.first && axis < found.component_axes.end;
        hy_shape *shape = counts_components ? &found.components.shape : &found.shape;
        shape->length[shape->axes++] = (int64_t)found.extent[axis];
    }
    HY_APPEND(&all->arena, all->arrays, found);
}

static bool share_grid(const array *a, const array *b) {
    return a->stage == b->stage && a->frames == b->frames && hy_shape_equal(&a->shape, &b->shape);
}

static hy_phrase spell_lengths(const hy_shape *shape, const char *separator) {
    hy_phrase phrase = {""};
    for (int axis = 0, used = 0; axis < shape->axes; axis++)
        used += snprintf(phrase.text + used, sizeof phrase.text - (size_t)used, "%s%" PRId64,
                         axis ? separator : "", shape->length[axis]);
    return phrase;
}

// A plane is described as a volume one point thick, since VTK stands a 2DCoRectMesh on its edge.
static hy_phrase spell_points(const hy_shape *shape) {
    hy_shape volume = {3, {1, 1, 1}};
    hy_shape_broadcast(&volume, shape);
    return spell_lengths(&volume, " ");
}

static void put_list(FILE *xml, const hsize_t *numbers, int count) {
    for (int n = 0; n < count; n++) fprintf(xml, "%s%llu", n ? " " : "", (unsigned long long)numbers[n]);
}

// The starts, strides and counts of one frame and one component.
static void put_selection(FILE *xml, const array *of, int64_t frame, int64_t component) {
    hsize_t rows[3][H5S_MAX_RANK];
    for (int axis = of->rank - 1; axis >= 0; axis--) {
        const bool counts_components = axis >= of->component_axes.first && axis < of->component_axes.end;
        const bool counts_frames = of->stage && !axis;
        rows[0][axis] = counts_components ? (hsize_t)component % of->extent[axis]
                        : counts_frames   ? (hsize_t)frame
                                          : 0;
        rows[1][axis] = 1;
        rows[2][axis] = counts_components || counts_frames ? 1 : of->extent[axis];
        if (counts_components) component /= (int64_t)of->extent[axis];
    }
    fprintf(xml, "<DataItem Format=\"XML\" NumberType=\"Int\" Precision=\"8\" Dimensions=\"3 %d\">",
            of->rank);
    for (int row = 0; row < 3; row++) {
        put_list(xml, rows[row], of->rank);
        fputs(row < 2 ? "  " : "</DataItem>\n", xml);
    }
}

static void put_values(const description *all, const array *of, int64_t frame, int64_t component) {
    FILE *xml = all->xml;
    const hy_phrase points = spell_points(&of->shape);
    const bool is_part = of->rank > of->shape.axes;
    if (is_part) {
        fprintf(xml, "<DataItem ItemType=\"HyperSlab\" %s Dimensions=\"%s\">\n", of->number.text,
                points.text);
        put_selection(xml, of, frame, component);
    }
    fputs("<DataItem Dimensions=\"", xml);
    if (is_part)
        put_list(xml, of->extent, of->rank);
    else
        fputs(points.text, xml);
    fprintf(xml, "\" Format=\"HDF\" %s>./", of->number.text);
    put_escaped(xml, all->file_name);
    fputs(":/", xml);
    if (of->stage) {
        put_escaped(xml, of->stage);
        fputs("/" HY_SNAPSHOTS "/", xml);
    }
    put_escaped(xml, of->name);
    fputs(is_part ? "</DataItem>\n</DataItem>\n" : "</DataItem>\n", xml);
}

static void begin_attribute(FILE *xml, const char *name, const char *suffix, const char *more) {
    fputs("<Attribute Center=\"Node\" Name=\"", xml);
    put_escaped(xml, name);
    fprintf(xml, "%s\"%s>\n", suffix, more);
}

// VTK's vectors have three components, side by side.
static void put_vector(const description *all, const array *of, int64_t frame) {
    const int64_t count = of->components.shape.length[0];
    begin_attribute(all->xml, of->name, "", " AttributeType=\"Vector\"");
    fprintf(all->xml, "<DataItem ItemType=\"Function\" Function=\"JOIN($0, $1, %s)\" Dimensions=\"%s 3\">\n",
            count == 3 ? "$2" : "0 * $1", spell_points(&of->shape).text);
    for (int64_t component = 0; component < count; component++) put_values(all, of, frame, component);
    fputs("</DataItem>\n</Attribute>\n", all->xml);
}

static void put_attributes(const description *all, const array *of, int64_t frame) {
    const int count = hy_part_count(&of->components);
    const bool is_vector = of->components.shape.axes == 1 && (count == 2 || count == 3);
    if (is_vector) put_vector(all, of, frame);
    for (int component = 0; component < count && !is_vector; component++) {
        begin_attribute(all->xml, of->name, hy_part_suffix(&of->components, component).text, "");
        put_values(all, of, frame, component);
        fputs("</Attribute>\n", all->xml);
    }
}

// The mesh of `first`, and on it one frame of every array that shares it.
static void put_frame(const description *all, const array *first, int64_t frame) {
    fprintf(all->xml,
            "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%s\"/>\n"
            "<Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n"
            "<DataItem Format=\"XML\" Dimensions=\"3\">0 0 0</DataItem>\n"
            "<DataItem Format=\"XML\" Dimensions=\"3\">1 1 1</DataItem>\n"
            "</Geometry>\n",
            spell_points(&first->shape).text);
    for (const array *each = first; each < all->arrays.at + all->arrays.count; each++)
        if (share_grid(first, each)) put_attributes(all, each, frame);
}

// Without a table of steps, frames are just counted.
static int64_t read_step(hid_t steps, int64_t frame) {
    HY_HANDLE in_file = H5Dget_space(steps);
    HY_HANDLE scalar = H5Screate(H5S_SCALAR);
    int64_t step;
    H5Sselect_elements(in_file, H5S_SELECT_SET, 1, &(hsize_t){(hsize_t)frame});
    return H5Dread(steps, H5T_NATIVE_INT64, scalar, in_file, H5P_DEFAULT, &step) < 0 ? frame : step;
}

static void put_snapshots(const description *all, const array *first) {
    HY_HANDLE steps = open_dataset(all->file, first->stage, "step");
    for (int64_t frame = 0; frame < first->frames; frame++) {
        int64_t step = read_step(steps, frame);
        fprintf(all->xml, "<Grid Name=\"step %" PRId64 "\">\n<Time Value=\"%" PRId64 "\"/>\n", step, step);
        put_frame(all, first, frame);
        fputs("</Grid>\n", all->xml);
    }
}

static void put_grid(const description *all, const array *first) {
    fputs("<Grid Name=\"", all->xml);
    put_escaped(all->xml, first->stage ? first->stage : "final");
    fprintf(all->xml, " %s\"%s>\n", spell_lengths(&first->shape, "x").text,
            first->stage ? " GridType=\"Collection\" CollectionType=\"Temporal\"" : "");
    if (first->stage)
        put_snapshots(all, first);
    else
        put_frame(all, first, 0);
    fputs("</Grid>\n", all->xml);
}

static bool write_description(description *all, const char *path, hy_error *error) {
    hy_draft draft;
    if (!hy_draft_open(&draft, path, error)) return false;
    all->xml = draft.stream;
    fprintf(all->xml, "%s<Xdmf Version=\"2.0\">\n<Domain>\n", HEADER);
    for (int i = 0; i < all->arrays.count; i++) {
        int first = 0;
        while (!share_grid(&all->arrays.at[first], &all->arrays.at[i])) first++;
        if (first == i) put_grid(all, &all->arrays.at[i]);
    }
    fputs("</Domain>\n</Xdmf>\n", all->xml);
    return hy_draft_finish(&draft, true, error);
}

static bool is_ours_or_absent(const char *path) {
    hy_text head = {0};
    bool ours = hy_text_load(&head, path, strlen(HEADER)) ? !strcmp(head.data, HEADER) : errno == ENOENT;
    hy_text_free(&head);
    return ours;
}

bool hy_xdmf_write(const char *output, const char *const *fields, int field_count, const char *const *stages,
                   int stage_count, hy_error *error) {
    HY_HANDLE file = hy_hdf5_open_to_read(output);
    if (file < 0) return hy_fail(error, HY_FAILED, "cannot read '%s': %s", output, hy_hdf5_reason().text);
    description all = {.file = file, .file_name = hy_path_name(output)};
    for (int stage = -1; stage < stage_count; stage++)
        for (int i = 0; i < field_count; i++) find_array(&all, stage < 0 ? NULL : stages[stage], fields[i]);

    const char *path = hy_arena_print(&all.arena, "%.*s.xdmf", hy_path_stem_length(output), output);
    bool written = true;
    if (is_ours_or_absent(path)) {
        if (all.arrays.count && is_expressible(all.file_name))
            written = write_description(&all, path, error);
        else
            unlink(hy_path_follow(&all.arena, path)); // it would describe the output that this one replaced
    }
    hy_arena_free(&all.arena);
    return written;
}
