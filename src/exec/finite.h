// Fails the run when the steps of a stencil, or the rounds of a repeat, make NaN or infinity from finite
// values.
//
// The steps themselves check nothing. What they assign is looked at when the top-level stage ends, and now
// and then at a pause. A value that the NaN of a mask can reach may hold NaN too. But once a step has left
// every NaN where it was, no later step can spread one, and so any more have been made.
#pragma once

#include "exec/nonfinite.h"
#include "exec/state.h"
#include "exec/taint.h"
#include "ir/effects.h"

// The value of a result that nothing has assigned yet: a NaN that no arithmetic makes.
#define HY_UNASSIGNED_BITS UINT64_C(0x7FF8756E73657421)

// A field or result that the stage assigns.
typedef struct {
    const char *name;
    int array, slot; // a scalar's array is -1
    bool is_state;   // later steps read it, so a NaN in it will stay
    hy_nonfinite found;
} hy_watched;

// What a checkpoint keeps of one.
typedef struct {
    int64_t taint;
    int64_t limit; // of its NaN and infinities, plus 1; 0 if they have not come to rest
} hy_allowance;

typedef struct {
    hy_runtime *runtime;
    hy_state *state;
    hy_nonfinite_counter counter;
    hy_effects *effects;       // by stage, with the stages that it runs
    const char **result_names; // by slot
    bool is_off;               // in the tasks of a farm that runs under `finite = no`

    // Of the top-level stage under way, if it is watched:
    const hy_stage *top;
    const hy_progress *progress;
    HY_LIST(hy_watched) watched;
    hy_allowance *allowances; // by array, and then by slot
    bool resumed;             // a checkpoint has given those
    int trials;               // the steps that are still to be taken singly, to see whether NaN spreads
    double next_look;
} hy_finite_watch;

void hy_watch_prepare(hy_finite_watch *watch, hy_runtime *runtime, hy_state *state); // not collective
void hy_watch_begin(hy_finite_watch *watch, int stage);
void hy_watch_end(hy_finite_watch *watch);

bool hy_watch_is_due(const hy_finite_watch *watch);      // as far as this rank knows
void hy_watch_look(hy_finite_watch *watch, bool at_all); // or only at what cannot mend

static inline bool hy_watch_tries_steps(const hy_finite_watch *watch, const hy_stage *stage) {
    return watch->trials && stage == watch->top;
}
void hy_watch_try_step(hy_finite_watch *watch); // after each of those

hy_allowance *hy_watch_allowance(const hy_finite_watch *watch, int array, int slot);

// Call it before failing the run for its values. A bad index or a rank's error may be their cause, so that
// message comes first. True if there is none.
bool hy_agree_on_faults(const hy_faults *faults);
