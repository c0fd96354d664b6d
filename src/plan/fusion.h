// Chooses the depth and the tile of a march, from the formula, the card and the links between ranks.
#pragma once

#include "plan/launch_grid.h"
#include "plan/march.h"

// What HYAPP_FUSE asks for: DEPTH[,WIDTH,HEIGHT,WARPS,AHEAD,CHUNK,BLOCKS]. Zeros leave the choice open.
bool hy_fusion_parse(const char *text, hy_march_size *forced, hy_error *error);

// The fastest march of at most `most_steps`; with `exactly`, of so many. Its depth is 0 if single
// sweeps would be as fast.
hy_march hy_fusion_choose(const hy_decomposition *decomposition, const hy_stage *stage, const hy_card *card,
                          hy_march_size forced, int64_t most_steps, bool exactly, hy_arena *arena);

// Halo rows beyond those of one pass, so that an exchange serves several.
int hy_fusion_extra_depth(const hy_march *march);
int64_t hy_fusion_stretch(const hy_stepping *stepping); // the most steps in a row that nothing interrupts

hy_grid hy_fusion_grid(const hy_march *march, const hy_box *cells, int resident); // so many tiles run at once
