// Spells what decides a run's results, for the fingerprint of checkpoints. It leaves out how the config is
// typed and how it is lowered. Checkpoints depend on this text, so it must never change for a given config.
#pragma once

#include "lower/graph/builder.h"

const char *hy_spell_meaning(hy_builder *b);
