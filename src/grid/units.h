// What the text of a `units` attribute says. Nothing here converts values.
#pragma once

#include <stdbool.h>

// Whether two texts spell one unit, as "m/s" and "m s**-1" do, or "K" and "kelvin".
bool hy_units_agree(const char *a, const char *b);
