/* Running sums. A long one is a block: as linear forms it would be a chain, which cannot be
 * batched, and each sum would repeat the terms before it. */
#include "lib/matrix.h"

enum { LONGEST_UNROLLED = 12 };

static void accumulate_forward(const void *settings, void *work, const double *in, double *out,
                               bool differentiate) {
    (void)work, (void)differentiate;
    double total = 0;
    for (size_t i = 0, count = *(const size_t *)settings; i < count; i++)
        out[i] = total += in[i];
}

static void accumulate_backward(const void *settings, void *work, const double *in,
                                const double *out, double *out_adjoint, double *in_adjoint) {
    (void)work, (void)in, (void)out;
    double total = 0;
    for (size_t i = *(const size_t *)settings; i-- > 0;)
        in_adjoint[i] = total += out_adjoint[i];
}

static const BlockType accumulate_block = {NULL, accumulate_forward, accumulate_backward};

void reals_accumulate(Graph *g, Real *x, size_t count) {
    if (count > LONGEST_UNROLLED) {
        Block block = {&accumulate_block, &count, sizeof count, count, count, 2 * (double)count};
        graph_block(g, &block, x, x);
        return;
    }
    for (size_t i = 1; i < count; i++)
        x[i] = real_add(g, x[i - 1], x[i]);
}
