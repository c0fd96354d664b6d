#include "plan/batch.h"

#include <math.h>

int64_t hy_batch_tasks(const hy_card *card, int ranks, int64_t tasks, int64_t cells, int64_t bytes,
                       double cost) {
    // A GPU's batch must fill the card and hide a launch; a CPU's should stay in cache. Between
    // batches rank 0 deals and checkpoints happen, so neither may take long.
    double most_bytes = card->is_gpu ? 16 << 20 : 2 << 20, most_work = card->is_gpu ? 2e10 : 5e7;
    double least_cells = card->is_gpu ? 1 << 18 : 1;
    double batch = fmin(most_work / (cost + 1), (double)tasks / (4.0 * ranks));
    batch = fmin(fmax(batch, least_cells / (double)cells), most_bytes / (double)bytes);
    return (int64_t)fmax(1, fmin(batch, ceil((double)tasks / ranks)));
}
