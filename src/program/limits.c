// Limits on a config as a whole.
#include "program/builder.h"

void hy_builder_descend(hy_builder *b, hy_span at) {
    if (++b->depth > HY_NESTING_LIMIT)
        hy_reject(&b->reader, at, "this is nested deeper than the limit of %d", HY_NESTING_LIMIT);
}

void hy_builder_spend(hy_builder *b, hy_span at, double work) {
    b->work += work;
    if (b->work > HY_WORK_LIMIT)
        hy_reject(&b->reader, at,
                  "with all its sections expanded, the config passes the limit of 1,000,000 operations");
}
