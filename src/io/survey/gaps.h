// Notices where the files of an archive do not follow each other. Only the part that is read counts.
#pragma once

#include "base/error.h"
#include "grid/source.h"

// Refuses files that overlap, and a gap unless the source allows it. That goes by the coordinates which order
// the files, or else by a number in their names.
bool hy_archive_check_sequence(const hy_source *source, hy_error *error);
// Only the first of those, for any rows.
bool hy_archive_check_overlaps(const hy_source *source, hy_range rows, hy_error *error);
