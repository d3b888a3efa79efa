/* Values are rounded to short keys that keep their order, and the keys are radix sorted. The few
 * runs of equal keys that remain out of order are then sorted by finer keys. */
#include "diag/order.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define KEY_SHIFT 32 /* an item is a key above an origin */
#define MAX_DIGIT_BITS 11
#define INSERTION_LIMIT 24
#define TWO_DIGIT_LIMIT 100000

typedef struct {
    int count, bits;
} Digits;

/* Enough keys that few values share one, in few enough buckets to be cheap. */
static Digits digits_for(size_t n) {
    if (n > TWO_DIGIT_LIMIT)
        return (Digits){3, 10};
    return (Digits){2, n > 8192 ? MAX_DIGIT_BITS : n > 512 ? 10 : 7};
}

static void radix_pass(const uint64_t *from, uint64_t *to, size_t n, int shift, uint32_t mask,
                       uint32_t *counts) {
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t count = counts[digit];
        counts[digit] = start;
        start += count;
    }
    for (size_t i = 0; i < n; i++)
        to[counts[from[i] >> shift & mask]++] = from[i];
}

static void radix_sort(Order order, size_t n, Digits digits) {
    uint32_t counts[3][1 << MAX_DIGIT_BITS], mask = (1U << digits.bits) - 1;
    for (int d = 0; d < 3; d++)
        memset(counts[d], 0, (mask + 1) * sizeof(uint32_t));
    for (size_t i = 0; i < n; i++) {
        uint64_t key = order.items[i] >> KEY_SHIFT;
        counts[0][key & mask]++;
        counts[1][key >> digits.bits & mask]++;
        if (digits.count == 3)
            counts[2][key >> 2 * digits.bits]++;
    }
    radix_pass(order.items, order.scratch, n, KEY_SHIFT, mask, counts[0]);
    radix_pass(order.scratch, order.items, n, KEY_SHIFT + digits.bits, mask, counts[1]);
    if (digits.count == 3) {
        radix_pass(order.items, order.scratch, n, KEY_SHIFT + 2 * digits.bits, mask, counts[2]);
        memcpy(order.items, order.scratch, n * sizeof *order.items);
    }
}

static void insertion_sort(Order order, size_t n) {
    for (size_t i = 1; i < n; i++) {
        double value = order.values[i];
        uint64_t item = order.items[i];
        size_t j = i;
        for (; j > 0 && order.values[j - 1] > value; j--) {
            order.values[j] = order.values[j - 1];
            order.items[j] = order.items[j - 1];
        }
        order.values[j] = value;
        order.items[j] = item;
    }
}

/* The bits of a double as an integer that rises with it. */
static uint64_t ordinal(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static void sort_keyed(const double *x, Order order, size_t n, Digits digits);

/* Keys from the leading bits in which the values differ: each round uses some of the 64 up. */
static void sort_run(const double *x, Order run, size_t n) {
    if (n <= INSERTION_LIMIT) {
        insertion_sort(run, n);
        return;
    }
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t key = ordinal(run.values[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    Digits digits = digits_for(n);
    int excess = 64 - __builtin_clzll(high - low) - digits.count * digits.bits;
    for (size_t i = 0; i < n; i++) {
        uint64_t key = (ordinal(run.values[i]) - low) >> (excess > 0 ? excess : 0);
        run.items[i] = key << KEY_SHIFT | order_origin(run.items[i]);
    }
    sort_keyed(x, run, n, digits);
}

static void sort_keyed(const double *x, Order order, size_t n, Digits digits) {
    radix_sort(order, n, digits);
    for (size_t i = 0; i < n; i++)
        order.values[i] = x[order_origin(order.items[i])];
    for (size_t i = 1, settled = 0; i < n; i++) {
        if (order.values[i - 1] <= order.values[i])
            continue;
        uint64_t key = order.items[i] >> KEY_SHIFT;
        size_t first = i - 1, end = i + 1;
        while (first > settled && order.items[first - 1] >> KEY_SHIFT == key)
            first--;
        while (end < n && order.items[end] >> KEY_SHIFT == key)
            end++;
        sort_run(x, (Order){order.values + first, order.items + first, order.scratch}, end - first);
        i = settled = end;
    }
}

void order_sort(const double *x, size_t n, double low, double high, Order order) {
    if (n <= INSERTION_LIMIT) {
        for (size_t i = 0; i < n; i++)
            order.values[order.items[i] = i] = x[i];
        insertion_sort(order, n);
        return;
    }
    Digits digits = digits_for(n);
    double keys_per_unit = (ldexp(1, digits.count * digits.bits) - 1) / (high - low);
    /* Without a usable range, all values start out as one run. */
    bool is_spread = isfinite(keys_per_unit) && keys_per_unit > 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t key = is_spread ? (uint64_t)(int32_t)((x[i] - low) * keys_per_unit) : 0;
        order.items[i] = key << KEY_SHIFT | i;
    }
    sort_keyed(x, order, n, digits);
}

/* Where the `count` sorted values that are nearest to the centre begin. */
static size_t nearest_start(const double *sorted, size_t n, double centre, size_t count) {
    size_t low = 0, high = n - count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (centre - sorted[middle] > sorted[middle + count] - centre)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Takes the farther of the two ends of the values that are left, which begin at *low. */
static inline void fold_one(Order sorted, size_t n, double centre, size_t *low, Order folded,
                            size_t place) {
    size_t high = *low + (n - 1 - place);
    double below = centre - sorted.values[*low], above = sorted.values[high] - centre;
    size_t is_low = below > above;
    folded.values[place] = below > above ? below : above;
    folded.items[place] = sorted.items[high + ((*low - high) & -is_low)];
    *low += is_low;
}

/* A merge from both ends. Each step waits for the one before, so several stretches go together. */
void order_fold(Order sorted, size_t n, double centre, Order folded) {
    enum { STRETCHES = 4 };
    size_t length = n / STRETCHES, lows[STRETCHES];
    for (size_t k = 0; k < STRETCHES; k++)
        lows[k] = nearest_start(sorted.values, n, centre, n - k * length);
    for (size_t i = 0; i < length; i++)
#pragma GCC unroll 4
        for (size_t k = 0; k < STRETCHES; k++)
            fold_one(sorted, n, centre, &lows[k], folded, k * length + i);
    for (size_t place = STRETCHES * length; place < n; place++)
        fold_one(sorted, n, centre, &lows[STRETCHES - 1], folded, place);
}
