#include "io/survey/join.h"

#include "io/read/source.h"
#include "io/survey/description.h"
#include "io/survey/order.h"

#include <string.h>

static void move_into(hy_arena *arena, hy_text *text) {
    hy_text kept = {hy_arena_string(arena, text->data, text->length), text->length};
    hy_text_free(text);
    *text = kept;
}

static const hy_archive *archive_of(hy_joining *s, hy_arena *arena) {
    hy_archive *archive = HY_NEW(arena, hy_archive, 1);
    *archive = (hy_archive){s->source->stack, s->type, .identity = s->identity, s->members.count,
                            HY_NEW(arena, struct hy_archive_file, s->members.count)};
    if (s->leader)
        archive->order = s->leader == s->time ? HY_ORDER_AUXILIARY_TIME : HY_ORDER_COORDINATES;
    else if (hy_files_are_globbed(s->source))
        archive->order = HY_ORDER_NAMES;
    if (!hy_joining_describe(s, &archive->image)) {
        hy_text_free(&archive->image);
        hy_source_refuse(&s->model_source, s->error, "has axes or coordinates that cannot be joined");
        return NULL;
    }
    int64_t row = 0;
    for (int n = 0; n < s->members.count; n++) {
        const hy_joined_file *member = &s->members.at[n];
        archive->files[n] = (struct hy_archive_file){(int64_t)archive->paths.length,
                                                     {row, row + hy_range_length(member->rows)}};
        row = archive->files[n].rows.end;
        hy_text_append(&archive->paths, member->path, strlen(member->path) + 1);
    }
    archive->linked_at = archive->paths.length;
    if (s->linked.length) hy_text_append(&archive->paths, s->linked.data, s->linked.length);
    move_into(arena, &archive->paths);
    move_into(arena, &archive->image);
    return archive;
}

const hy_archive *hy_archive_join(const hy_source *source, hy_arena *arena, hy_source_info *info,
                                  hy_error *error) {
    hy_joining joining = {source, .info = info, .error = error};
    hy_file_list files = {0};
    bool joined = hy_files_list(source, &joining.arena, &files, error) &&
                  hy_joining_files(&joining, &files) && hy_joining_order(&joining);
    const hy_archive *archive = joined ? archive_of(&joining, arena) : NULL;
    hy_joining_close(&joining);
    return archive;
}
