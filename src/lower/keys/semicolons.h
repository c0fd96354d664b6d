// Refuses lists that are written with ';', which starts a comment.
#pragma once

#include "lower/graph/builder.h"

void hy_check_semicolons(hy_builder *b);
