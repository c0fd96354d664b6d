// What the passes share. Each says which kinds of sweep it accepts, and leaves the others as they are.
#pragma once

#include "ir/effects.h"

typedef struct {
    hy_program *program;
    int ranks;
    hy_arena *arena;
} hy_pass_context;

typedef void hy_pass(const hy_pass_context *context);

hy_pass hy_fuse_transforms; // formulas move into the sweeps of transforms, which cannot run without this
hy_pass hy_fold_in_place;   // `m = mean(x)` along an axis needs no temporary
hy_pass hy_list_rounds; // so that a march can take the sweeps of several stages, and sources and receivers
hy_pass hy_keep_partial_sums; // a march adds the planes of a box as they arrive
// Within repeats:
hy_pass hy_postpone_stores; // `x += alpha * p` waits for a later loop that reads `p` anyway
hy_pass hy_join_reduces;    // a reduce's folds move into the sweep before it
hy_pass hy_share_copies;    // `start = u` moves nothing if the next stage replaces `u`
// On several ranks:
hy_pass hy_wrap_remainders;         // `(i + 5) % ni` reaches only around the end of its axis
hy_pass hy_scatter_on_owners;       // a few writes, such as a source's, are computed where they land
hy_pass hy_keep_coarse_grids_whole; // of a solve, on every rank
hy_pass hy_gather_by_lookup;        // a few reads anywhere, such as receivers', ask for just their cells

// Each stage that has one place in a repeat or a farm, with the one after it.
typedef void hy_pair_call(const hy_pass_context *context, hy_stage *stage, hy_stage *next);
void hy_each_pair(const hy_pass_context *context, hy_pair_call *call);

// Each routine of each stage that runs on several ranks, and with no stage the init of each field. One that
// may pause is left out, since a checkpoint within it must fit any number of ranks.
typedef void hy_routine_call(const hy_pass_context *context, const hy_stage *stage, hy_routine *routine,
                             int ranks);
void hy_each_shared_routine(const hy_pass_context *context, hy_routine_call *call);

const hy_sweep *hy_sweep_of(const hy_action *action,
                            hy_sweep_kind kind); // NULL unless it is one, over fields
bool hy_stage_runs_once(const hy_stage *stage);  // a loop, or one step that nothing watches
// Whether an array keeps its values through the stage's steps, or else through the rounds around it.
bool hy_is_steady(const hy_program *program, const hy_stage *stage, int array);
// The same for what one operation of a sweep of the stage takes from an array or from the host.
bool hy_input_is_steady(const hy_program *program, const hy_stage *stage, const hy_sweep *sweep,
                        const hy_op *op);
// The same for the `wanted` values of a sweep of the stage. It marks what those need, too.
bool hy_values_are_steady(const hy_program *program, const hy_stage *stage, const hy_sweep *sweep,
                          bool *wanted);

bool hy_is_footprint_word(const hy_sweep *sweep, int argument);
int hy_add_hidden_field(const hy_pass_context *context, const hy_stage *stage, hy_type type, hy_shape shape);
