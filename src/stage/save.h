// What goes into the output.
#pragma once

#include "stage/state.h"

hy_output_array hy_output_array_of(const hy_array *array);

// Reserves the disk space of every saved array.
bool hy_save_places(hy_run *run);
// Into byte ranges of OUTPUT.part, one after another.
void hy_save_field(hy_run *run, const hy_held *held, const hy_range *ranges);
// The fields, the results, and the record of the run.
bool hy_save_all(hy_run *run);

// picture.c
void hy_save_picture(hy_run *run, const hy_held *held);
