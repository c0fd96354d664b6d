#include "exec/finite.h"

#include "kernel/preamble.h"

#include <stdlib.h>

typedef struct {
    hy_finite_watch *watch;
    const hy_stage *stage;
} visit;

static void request_kernel(void *context, const hy_operand *operand) {
    const visit *in = context;
    hy_engine *engine = in->watch->engine;
    const hy_array *array = engine->program->arrays.at[operand->array];
    if (!operand->written || array->hidden || in->watch->kernels[array->type]) return;
    hy_text preamble = {0};
    hy_preamble_of_type(&preamble, array->type);
    in->watch->kernels[array->type] =
        hy_kernels_request(engine->kernels, "finite", &preamble, HY_TEMPLATE_FINITE, 0);
}

void hy_watch_prepare(hy_finite_watch *watch, hy_engine *engine, hy_state *state) {
    const hy_program *program = engine->program;
    hy_arena *arena = &engine->process->arena;
    *watch = (hy_finite_watch){engine, state, .visited = HY_NEW(arena, int, program->stages.count),
                               HY_NEW(arena, const hy_stage *, program->arrays.count)};
    HY_EACH (stage, program->stages)
        if ((*stage)->kind == HY_STAGE_STENCIL)
            hy_routine_visit(&(*stage)->body, request_kernel, &(visit){watch});
    hy_pool_reserve(engine->arrays->pool, &watch->flags, program->arrays.count * (int64_t)sizeof(int),
                    HY_MEMORY_PINNED);
}

static void note_write(void *context, const hy_operand *operand) {
    const visit *in = context;
    hy_finite_watch *watch = in->watch;
    hy_arena *arena = &watch->engine->process->arena;
    if (!operand->written || watch->engine->program->arrays.at[operand->array]->hidden) return;
    if (in->stage->kind != HY_STAGE_STENCIL) {
        HY_APPEND(arena, watch->overwritten, operand->array);
    } else if (!watch->stencil_of[operand->array]) {
        watch->stencil_of[operand->array] = in->stage;
        HY_APPEND(arena, watch->watched, operand->array);
    }
}

static void find_writes(hy_finite_watch *watch, int id) {
    const hy_stage *stage = watch->engine->program->stages.at[id];
    if (watch->visited[id] == watch->round) return;
    watch->visited[id] = watch->round;
    hy_routine_visit(&stage->body, note_write, &(visit){watch, stage});
    HY_EACH (inner, stage->stages) find_writes(watch, *inner);
}

static void launch(const hy_finite_watch *watch, const hy_darray *field, void *flag) {
    hy_device *device = watch->engine->process->device;
    const hy_kernel *kernel = watch->kernels[field->array->type];
    const hy_view view = hy_darray_view(field);
    hy_arguments arguments = {0,
                              hy_layout_span(&field->layout, &field->block),
                              .partials = flag,
                              {{.bits = (uintptr_t)hy_view_address(&view, &field->block)}}};
    for (int axis = 0; axis < field->block.axes; axis++) {
        arguments.word[1 + axis].bits = (uint64_t)field->layout.stride[axis];
        arguments.box[axis].end = hy_range_length(field->block.along[axis]);
    }
    int64_t blocks = HY_MIN(kernel->resident, hy_divide_up(arguments.end - arguments.first, 1 << 14));
    if (blocks) device->launch(device, HY_QUEUE_MAIN, kernel, blocks, &arguments);
}

// Looks again at the watched fields that are in this state. Gives the first that is not finite, or -1.
static int look(hy_finite_watch *watch, hy_finiteness state) {
    hy_process *process = watch->engine->process;
    hy_finiteness *finite = watch->state->finite;
    int *flags = (int *)watch->flags, count = watch->watched.count, first = -1;
    if (!count) return first;
    for (int n = 0; n < count; n++) {
        flags[n] = 0;
        if (finite[watch->watched.at[n]] == state)
            launch(watch, &watch->engine->arrays->at[watch->watched.at[n]], &flags[n]);
    }
    process->device->finish(process->device, HY_QUEUE_MAIN);
    double *found = hy_allocate((size_t)count, sizeof *found);
    for (int n = 0; n < count; n++) found[n] = flags[n];
    hy_world_maximum(process->world, found, count);
    for (int n = count - 1; n >= 0; n--) {
        int array = watch->watched.at[n];
        if (finite[array] != state) continue;
        finite[array] = found[n] > 0 ? HY_FINITE_NOT_ALL : HY_FINITE_ALL;
        if (found[n] > 0) first = array;
    }
    free(found);
    return first;
}

void hy_watch_begin(hy_finite_watch *watch, int stage) {
    if (watch->warned) return;
    watch->round++;
    find_writes(watch, stage);
    look(watch, HY_FINITE_UNKNOWN);
}

void hy_watch_end(hy_finite_watch *watch) {
    hy_process *process = watch->engine->process;
    hy_finiteness *finite = watch->state->finite;
    if (watch->warned || process->ended) return;
    int spoilt = look(watch, HY_FINITE_ALL);
    watch->warned = spoilt >= 0;
    if (watch->warned)
        hy_log_warn(process->log,
                    "after the stencil '%s', the field '%s' holds NaN or infinity, and before it had none; "
                    "is the scheme stable?",
                    watch->stencil_of[spoilt]->name, watch->engine->program->arrays.at[spoilt]->name);
    HY_EACH (array, watch->overwritten)
        if (!watch->stencil_of[*array]) finite[*array] = HY_FINITE_UNKNOWN;
    HY_EACH (array, watch->watched) {
        if (finite[*array] == HY_FINITE_NOT_ALL)
            finite[*array] = HY_FINITE_UNKNOWN; // it may be mended by now
        watch->stencil_of[*array] = NULL;
    }
    watch->watched.count = watch->overwritten.count = 0;
}
