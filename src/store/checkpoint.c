// The file is a header, the records, the partial folds, the skeleton of OUTPUT.part, and then each field in
// C order. Numbers are in the machine's byte order. Formats 1 and 2 differ only in what stands for the
// records.
#include "store/checkpoint.h"

#include "array/field.h"
#include "array/stream.h"
#include "store/contents.h"
#include "store/fingerprint.h"
#include "store/migration.h"
#include "store/scratch.h"

#include <stddef.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 3 };
enum { RECORDS, PARTIAL_FOLDS, SKELETON, SECTIONS };

static const char magic[8] = "hyappckp";

typedef struct {
    char magic[8];
    int64_t version;
    hy_hash fingerprint;
    int64_t section_bytes[SECTIONS];
    hy_hash section_checksum[SECTIONS];
    uint64_t fields_checksum;
    hy_hash checksum; // of all the above
} header;

// One that is being written or read.
typedef struct {
    hy_store *store;
    hy_arena arena;
    hy_file file;
    header head;
    hy_text sections[SECTIONS];
    hy_extents extents;
} checkpoint;

static void close_checkpoint(checkpoint *c) {
    hy_file_close(&c->file);
    for (int n = 0; n < SECTIONS; n++) hy_text_free(&c->sections[n]);
    hy_arena_free(&c->arena);
}

static hy_hash checksum_of(const header *head) { return hy_hash_of(head, offsetof(header, checksum)); }

static int64_t fields_offset(const header *head) {
    int64_t offset = sizeof *head;
    for (int n = 0; n < SECTIONS; n++) offset += head->section_bytes[n];
    return offset;
}

static int64_t length_of(const checkpoint *c) {
    int64_t bytes = fields_offset(&c->head);
    HY_EACH (extent, c->extents) bytes += extent->cells * extent->cell_bytes;
    return bytes;
}

int64_t hy_checkpoint_bytes(const hy_program *program) {
    int64_t bytes = 0;
    HY_EACH (array, program->arrays)
        if ((*array)->key && !(*array)->is_stream)
            bytes += hy_shape_cells(&(*array)->shape) * hy_type_size((*array)->type);
    return bytes;
}

typedef struct {
    hy_file_place place;
    bool writing;
    uint64_t checksum;
} transfer;

// The checksum is a sum over cells, so it does not depend on how they are cut into blocks.
static void transfer_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    transfer *t = context;
    (t->writing ? hy_piece_write : hy_piece_read)(&t->place, array, piece, values);
    int64_t n = 0;
    for (hy_range run = {0}; hy_box_next_run(piece, &array->shape, &run);)
        for (int64_t cell = run.first; cell < run.end; cell++)
            t->checksum += hy_mix((uint64_t)(t->place.offset + cell) * 0xD1342543DE82EF95,
                                  hy_type_read_bits(array->type, values, n++));
}

// Values that are of no use still count towards the checksum.
static void pass_over(hy_arrays *arrays, const hy_extent *extent, transfer *t) {
    hy_array array = {.shape = {1, {extent->cells}}};
    while (hy_type_size(array.type) != extent->cell_bytes && array.type + 1 < HY_TYPES) array.type++;
    hy_box all = hy_box_of(&array.shape);
    for (hy_box piece = {0}; hy_field_next_piece(&(hy_local_array){&array}, &all, &piece);)
        transfer_piece(t, &array, &piece, arrays->staging);
}

static uint64_t transfer_fields(checkpoint *c, bool writing) {
    hy_arrays *arrays = c->store->arrays;
    transfer t = {{&c->file, fields_offset(&c->head)}, writing};
    hy_pieces pieces = {transfer_piece, &t, arrays->files.through_root};
    HY_EACH (extent, c->extents) {
        if (writing)
            hy_field_drain(arrays, extent->field, NULL, pieces);
        else if (extent->field)
            hy_field_fill(arrays, extent->field, pieces);
        else if (hy_process_leads(arrays->process))
            pass_over(arrays, extent, &t);
        t.place.offset += extent->cells * extent->cell_bytes;
    }
    return hy_world_sum(arrays->process->world, t.checksum);
}

static void write_sections(checkpoint *c) {
    hy_store *store = c->store;
    header *head = &c->head;
    hy_output_save_skeleton(store->output, &c->sections[SKELETON]);
    *head = (header){.version = FORMAT_VERSION, hy_fingerprint(store)};
    memcpy(head->magic, magic, sizeof magic);
    for (int n = 0; n < SECTIONS; n++) {
        const hy_text *section = n == PARTIAL_FOLDS ? &store->stages->state.partials.data : &c->sections[n];
        hy_file_write(&c->file, fields_offset(head), section->data, (int64_t)section->length);
        head->section_bytes[n] = (int64_t)section->length;
        head->section_checksum[n] = hy_hash_of(section->data, section->length);
    }
    hy_file_reserve(&c->file, 0, length_of(c));
}

static void commit(hy_store *store, hy_hash checksum) {
    if (!hy_store_confirm(store)) return;
    hy_scratch_tag(store, store->last_checkpoint, checksum);
    hy_file_replace(store->paths.checkpoint_draft, store->paths.checkpoint, store->process->error);
    hy_scratch_tag(store, checksum, checksum);
    store->last_checkpoint = checksum;
}

void hy_checkpoint_write(hy_store *store) {
    hy_process *process = store->process;
    const hy_work_files *files = &store->arrays->files;
    const char *draft = store->paths.checkpoint_draft;
    bool leads = hy_process_leads(process);
    hy_file_sync(&files->part);
    hy_file_sync(&files->scratch);
    checkpoint c = {store};
    if (leads) hy_stages_settle(store->stages);
    c.extents = hy_contents_write(store, &c.sections[RECORDS], &c.arena);
    if (leads) hy_fingerprint(store);
    if (leads) hy_record_write_text(&c.sections[RECORDS], "identity", "text", store->identity);
    if (leads && hy_store_confirm(store)) {
        c.file = hy_file_open(draft, HY_FILE_CREATE, process->error);
        if (c.file.is_open) hy_take_permissions(c.file.descriptor, store->paths.part, 0);
        write_sections(&c);
        hy_store_confirm(store); // again, since the other ranks open the draft by its name
    }
    hy_world_broadcast(process->world, 0, &c.head, sizeof c.head);
    if (hy_process_agree(process)) {
        if (!leads && hy_arrays_touch_files(store->arrays))
            c.file = hy_file_open(draft, HY_FILE_UPDATE, process->error);
        c.head.fields_checksum = transfer_fields(&c, true);
        c.head.checksum = checksum_of(&c.head);
        if (leads) hy_file_write(&c.file, 0, &c.head, sizeof c.head);
        hy_file_sync(&c.file);
    }
    hy_file_sync(&files->part); // with what the skeleton flushed
    close_checkpoint(&c);
    if (hy_process_agree(process) && leads) commit(store, c.head.checksum);
    if (leads) hy_store_remove(store, draft);
    if (!hy_process_agree(process)) return;
    store->has_checkpoint = true;
    hy_streams_pin(store->arrays);
}

static bool refuse(const checkpoint *c, const char *fault) {
    return hy_refuse_to_resume(c->store->process->error, c->store->paths.checkpoint, fault);
}

// On rank 0. Leaves records, whatever the format.
static bool read_sections(checkpoint *c) {
    header *head = &c->head;
    if (hy_file_size(&c->file) >= (int64_t)sizeof *head) hy_file_read(&c->file, 0, head, sizeof *head);
    if (memcmp(head->magic, magic, sizeof magic) != 0)
        return refuse(c, "is damaged, or is no checkpoint of hyapp");
    // A later header may have its checksum elsewhere.
    if (head->version > FORMAT_VERSION) return refuse(c, "is from a later version of hyapp, or is damaged");
    if (!hy_hash_equal(head->checksum, checksum_of(head))) return refuse(c, "is damaged");
    if (hy_file_size(&c->file) < fields_offset(head)) return refuse(c, "is damaged: its size is wrong");
    for (int64_t n = 0, offset = sizeof *head; n < SECTIONS; offset += head->section_bytes[n++]) {
        hy_text *section = &c->sections[n];
        *section = hy_text_of_zeros((size_t)head->section_bytes[n]);
        hy_file_read(&c->file, offset, section->data, head->section_bytes[n]);
        if (!hy_hash_equal(head->section_checksum[n], hy_hash_of(section->data, section->length)))
            return refuse(c, "is damaged");
    }
    // 0.3.0 wrote format 3 too, but without this record, and its configs may mean something else today.
    bool is_recent = head->version == FORMAT_VERSION &&
                     !strncmp(c->sections[RECORDS].data, "release ", strlen("release "));
    const char *fault = is_recent
                            ? hy_fingerprint_fault(c->store, head->fingerprint, c->sections[RECORDS].data)
                            : hy_old_fingerprint_fault(c->store, head->version, head->fingerprint);
    if (fault) return refuse(c, fault);
    return head->version == FORMAT_VERSION ||
           hy_migrate_state(c->store, head->version, &c->sections[RECORDS], &c->arena) ||
           refuse(c, HY_FOREIGN_CHECKPOINT);
}

static void take_records(checkpoint *c) {
    hy_store *store = c->store;
    store->stages->state.partials.data = c->sections[PARTIAL_FOLDS];
    c->sections[PARTIAL_FOLDS] = (hy_text){0};
    const char *fault = hy_contents_read(store, c->sections[RECORDS].data, &c->extents, &c->arena);
    if (fault) refuse(c, fault);
    if (!hy_process_leads(store->process) || fault) return;
    if (hy_file_size(&c->file) != length_of(c)) refuse(c, "is damaged: its size is wrong");
    hy_scratch_reopen(store, c->head.checksum);
}

bool hy_checkpoint_read(hy_store *store) {
    hy_process *process = store->process;
    checkpoint c = {store};
    if (hy_arrays_touch_files(store->arrays))
        c.file = hy_file_open(store->paths.checkpoint, HY_FILE_READ, process->error);
    if (hy_process_leads(process)) read_sections(&c);
    if (hy_process_agree(process)) {
        hy_world_broadcast(process->world, 0, &c.head, sizeof c.head);
        hy_world_broadcast_text(process->world, 0, &c.sections[RECORDS]);
        take_records(&c);
    }
    if (hy_process_agree(process) && transfer_fields(&c, false) != c.head.fields_checksum)
        refuse(&c, "is damaged");
    // Rolling OUTPUT.part back comes last, since a refusal must leave every file as it was.
    if (hy_process_agree(process) && hy_process_leads(process)) {
        store->last_checkpoint = c.head.checksum;
        hy_output_restore(store->output, c.sections[SKELETON].data, c.sections[SKELETON].length);
        hy_scratch_tag(store, c.head.checksum, c.head.checksum);
    }
    hy_streams_pin(store->arrays);
    close_checkpoint(&c);
    return hy_process_agree(process);
}

bool hy_checkpoint_inspect(hy_store *store) {
    if (access(store->paths.checkpoint, F_OK) != 0) return false;
    checkpoint c = {store,
                    .file = hy_file_open(store->paths.checkpoint, HY_FILE_READ, store->process->error)};
    if (read_sections(&c)) take_records(&c);
    if (access(store->paths.part, F_OK) != 0)
        hy_refuse_to_resume(store->process->error, store->paths.part, "is missing");
    hy_file_close(&store->arrays->files.scratch);
    close_checkpoint(&c);
    return true;
}
