// Folds along axes, for both back ends.
#pragma once

#include "kernel/templates/lines.h"
#include "kernel/templates/sweep.h"

HY_INLINE hy_axis_tally hy_axis_start(int fold) {
    hy_axis_tally tally = {hy_fold_start(fold)};
    return tally;
}

HY_INLINE void hy_axis_merge(int fold, hy_axis_tally *into, hy_axis_tally from) {
    hy_fold_merge_user(fold, &into->tally, from.tally);
    hy_axis_tally_merge(hy_folds[fold].kind, into, from);
}

// Whether a launch adds to tallies that other batches and ranks add to as well. Those start as zeros.
HY_INLINE bool hy_keeps_tallies(const hy_arguments *arguments) { return HY_CARRIES && arguments->partials; }

// Whether it takes no cells, and turns those tallies into results.
HY_INLINE bool hy_launch_finishes(const hy_arguments *arguments) {
    return HY_CARRIES && arguments->first == arguments->end;
}

HY_INLINE hy_axis_tally *hy_kept_tally(const hy_arguments *arguments, int fold, int part, int64_t group,
                                       int64_t output) {
    int64_t number = output - arguments->first_output;
    if (HY_GROUPED || HY_LABELLED)
        number += (group - arguments->groups.first_tallied) * arguments->groups.tallied_outputs;
    return (hy_axis_tally *)arguments->partials + (number * HY_FOLD_TOTAL + fold) * HY_PARTS + part;
}

HY_INLINE double *hy_axis_result(const hy_arguments *arguments, int fold, int64_t group, int64_t output) {
    return (double *)arguments->word[HY_RESULT_WORDS + fold].bits + hy_result_place(group, output);
}

HY_INLINE void hy_axis_write(const hy_arguments *arguments, int fold, int64_t group, int64_t output,
                             hy_axis_tally tally) {
    *hy_axis_result(arguments, fold, group, output) = hy_axis_tally_result(hy_folds[fold].kind, tally);
}

// Writes the result, or adds to the tally that is kept.
HY_INLINE void hy_axis_finish(const hy_arguments *arguments, int fold, int part, int64_t group,
                              int64_t output, hy_axis_tally tally) {
    if (!hy_keeps_tallies(arguments) || hy_launch_finishes(arguments)) {
        hy_axis_write(arguments, fold, group, output, tally);
        return;
    }
    hy_axis_tally *kept = hy_kept_tally(arguments, fold, part, group, output);
    if (kept->tally.count)
        hy_axis_merge(fold, kept, tally);
    else
        *kept = tally;
}

// Merges the kept tallies of every so many parts.
HY_INLINE hy_axis_tally hy_merge_parts(const hy_arguments *arguments, int fold, int first, int step,
                                       int64_t group, int64_t output) {
    hy_axis_tally tally = hy_axis_start(fold);
    for (int part = first; part < HY_PARTS; part += step) {
        const hy_axis_tally *kept = hy_kept_tally(arguments, fold, part, group, output);
        if (kept->tally.count) hy_axis_merge(fold, &tally, *kept);
    }
    return tally;
}
