/* Between a value's cells and the flat orders of JSON and of output rows. */
#include "model/internal.h"

static void copy_cells(const Value *value, char *flat, FlatOrder order, bool to_cells) {
    int rank = type_rank(value->type), strides[MAX_RANK], index[MAX_RANK] = {0};
    value_strides(value, strides);
    Real *cell = value->cells;
    for (int i = 0; i < value->size; i++, flat += sizeof *cell) {
        memcpy(to_cells ? (void *)cell : flat, to_cells ? flat : (void *)cell, sizeof *cell);
        for (int step = 0; step < rank; step++) {
            int d = order == FIRST_INDEX_FASTEST ? step : rank - 1 - step;
            if (++index[d] < value->dims[d]) {
                cell += strides[d];
                break;
            }
            cell -= (ptrdiff_t)strides[d] * (value->dims[d] - 1);
            index[d] = 0;
        }
    }
}

void cells_from_flat(const Value *value, const void *flat, FlatOrder order) {
    copy_cells(value, (char *)flat, order, true);
}

void cells_to_flat(const Value *value, void *flat, FlatOrder order) {
    copy_cells(value, flat, order, false);
}
