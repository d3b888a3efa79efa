/* Sorting draws, and keeping track of where each came from. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each array has room for n entries. */
typedef struct {
    double *values;  /* ascending */
    uint64_t *items; /* see order_origin */
    uint64_t *scratch;
} Order;

/* Sorts n < 2^32 values, none of them NaN, whose extremes are `low` and `high`, in linear time.
 * Values with the same bits keep their order. */
void order_sort(const double *x, size_t n, double low, double high, Order);

/* Fills `folded` with the distances of n sorted values from a centre, falling, and their items. */
void order_fold(Order sorted, size_t n, double centre, Order folded);

/* The index in x of the value that an item stands beside. */
static inline size_t order_origin(uint64_t item) {
    return (uint32_t)item;
}
