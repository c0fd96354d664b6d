// The order in which an archive's files are joined.
#pragma once

#include "io/survey/joining.h"

// Sorts the members by the coordinates of the joined axis or by its auxiliary time, and makes that the
// leader. Without either they go as they were listed.
bool hy_joining_order(hy_joining *joining);
