/* Draws are counted into buckets of one width, and only the buckets that hold a place are sorted.
 */
#include "diag/select.h"

#include "base/macros.h"
#include "diag/kernels.h"
#include "diag/order.h"

#include <math.h>
#include <string.h>

enum { MOST_BUCKETS = 8192, DRAWS_PER_BUCKET = 8 };

Span select_span(SeriesSet draws) {
    Span span = {INFINITY, -INFINITY, 0};
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        Extent extent = SIMD_CHOOSE(diag_kernels)->extent(chain.values, chain.count);
        if (extent.is_finite)
            span = (Span){MIN(span.low, extent.low), MAX(span.high, extent.high),
                          span.count + chain.count};
        for (size_t i = 0; !extent.is_finite && i < chain.count; i++) {
            double x = chain.values[i];
            if (isfinite(x))
                span = (Span){MIN(span.low, x), MAX(span.high, x), span.count + 1};
        }
    }
    return span;
}

typedef struct {
    double start, scale; /* for halves of draws, so that the widest span does not overflow */
    uint32_t counts[MOST_BUCKETS];
    bool is_wanted[MOST_BUCKETS];
} Buckets;

static inline int bucket_of(const Buckets *buckets, double x) {
    return (int)((x / 2 - buckets->start) * buckets->scale);
}

/* A bucket, with the number of draws before it, and of those that are not wanted. */
typedef struct {
    size_t bucket, before, unwanted;
} Walk;

static Walk walk_to(const Buckets *buckets, Walk walk, size_t place) {
    if (place < walk.before)
        walk = (Walk){0};
    for (; walk.before + buckets->counts[walk.bucket] <= place; walk.bucket++) {
        walk.before += buckets->counts[walk.bucket];
        walk.unwanted += buckets->is_wanted[walk.bucket] ? 0 : buckets->counts[walk.bucket];
    }
    return walk;
}

static void count_draws(SeriesSet draws, Span span, Buckets *buckets) {
    size_t n_buckets = MIN(span.count / DRAWS_PER_BUCKET + 1, (size_t)MOST_BUCKETS);
    double scale = (double)(n_buckets - 1) / (span.high / 2 - span.low / 2);
    buckets->start = span.low / 2;
    buckets->scale = isfinite(scale) ? scale : 0;
    memset(buckets->counts, 0, n_buckets * sizeof *buckets->counts);
    memset(buckets->is_wanted, 0, n_buckets * sizeof *buckets->is_wanted);
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        for (size_t i = 0; i < chain.count; i++)
            if (isfinite(chain.values[i]))
                buckets->counts[bucket_of(buckets, chain.values[i])]++;
    }
}

static size_t gather_wanted(SeriesSet draws, const Buckets *buckets, double *gathered) {
    size_t n = 0;
    for (size_t c = 0; c < draws.n_chains; c++) {
        Series chain = draws.chains[c];
        for (size_t i = 0; i < chain.count; i++) {
            double x = gathered[n] = chain.values[i];
            n += isfinite(x) && buckets->is_wanted[bucket_of(buckets, x)];
        }
    }
    return n;
}

void select_places(SeriesSet draws, Span span, const size_t *places, size_t count, double *values,
                   void *scratch) {
    Buckets buckets;
    count_draws(draws, span, &buckets);
    Walk walk = {0};
    for (size_t k = 0; k < count; k++) {
        walk = walk_to(&buckets, walk, places[k]);
        buckets.is_wanted[walk.bucket] = true;
    }
    double *gathered = scratch;
    size_t n = gather_wanted(draws, &buckets, gathered);
    Order order = {gathered + n, (uint64_t *)(gathered + 2 * n), (uint64_t *)(gathered + 3 * n)};
    order_sort(gathered, n, span.low, span.high, order);
    walk = (Walk){0};
    for (size_t k = 0; k < count; k++) {
        walk = walk_to(&buckets, walk, places[k]);
        values[k] = order.values[places[k] - walk.unwanted];
    }
}
