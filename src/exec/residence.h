// Steps and rounds that a resident kernel takes, many in a launch. It runs only where a rank is alone.
#pragma once

#include "exec/ready_stage.h"

// Gives the outermost stages that gain by it a kernel. Their marches are planned by then.
void hy_residence_prepare(hy_stages *stages);

// Whether the kernel can go on from where the stage is.
bool hy_residence_can_run(const hy_stages *stages, const hy_ready_stage *ready);
// Takes steps up to the `last` at most, and leaves the progress of every stage as single sweeps would. Gives
// the stage at the end of whose step it has stopped, which may be an inner one; or NULL if the device has
// failed.
hy_ready_stage *hy_residence_run(hy_stages *stages, hy_ready_stage *ready, int64_t last, bool *until_fails);
