/* A compiled graph. Numbers live in slots: inputs first, then values and partials, with constants
 * below zero. The forward sweep runs steps, which leave partials beside values; the reverse sweep
 * runs flows, which only multiply and add. Kernels work on whole vectors: they may read up to
 * PADDING doubles past any array, and overwrite a step's padding. */
#pragma once

#include "base/cpu.h"
#include "vm/schedule.h"

enum { PADDING = 8 };

static inline size_t padded(size_t count) {
    return (count + PADDING - 1) / PADDING * PADDING;
}

/* The first address from this one at which a vector starts. */
static inline double *vector_aligned(double *numbers) {
    return numbers + (PADDING - (uintptr_t)numbers / sizeof(double) % PADDING) % PADDING;
}

/* Zeroed, aligned and padded. The arena must have a trap. */
static inline double *vectors_new(Arena *arena, size_t count) {
    return vector_aligned(ARENA_NEW(arena, double, padded(count) + PADDING));
}

typedef int32_t Slot;

/* Consecutive slots, or with stride 0, one slot repeated. */
typedef struct {
    Slot slot;
    int32_t stride;
} Span;

/* Coefficients that the program holds, likewise. */
typedef struct {
    const double *numbers;
    int32_t stride;
} Weights;

/* One scalar operation. OP_LINEAR is in[2] plus the products of the edges in[0] to in[1]. */
typedef struct {
    uint8_t op, wanted;
    uint16_t primitive;
    Slot out, partials, in[MAX_OPERANDS];
} Instruction;

/* adjoint[operand] += adjoint[user] * value[partial] */
typedef struct {
    Slot user, operand, partial;
} Edge;

typedef struct {
    uint32_t first, end;
} Range;

/* A column-major matrix, its height padded, that multiplies some scalars. */
typedef struct {
    const double *matrix;
    const Slot *slots;
    uint32_t width, height;
} Dense;

typedef struct {
    Span x;
    Weights weights;
    const Slot *gather; /* in rows, instead of x; or NULL */
} Column;

typedef struct {
    Block block;
    Slot in, out, in_adjoint;
} BlockCall;

/* values[0] is the head. Then products[i] = factors[i] values[i], and
 * values[i + 1] = coefficients[i] products[i] + rests[i]. */
typedef struct {
    const double *coefficients;
    Span factors, rests;
    Slot head, values, products;
} Scan;

typedef enum {
    STEP_TAPE,
    STEP_MAP,
    STEP_SUM,
    STEP_ROWS,
    STEP_DOT,
    STEP_COPY,
    STEP_GATHER,
    STEP_SCAN,
    STEP_BLOCK
} StepKind;

/* Computes `count` slots from `out`; STEP_DOT adds `count` products to the one. STEP_SUM is a map
 * that only the objective reads: it leaves the weighted sum in the one slot, and adds to its
 * operands' adjoints at once. */
typedef struct {
    StepKind kind;
    uint32_t count;
    Slot out;
    union {
        Range tape;
        struct {
            uint8_t op, wanted; /* the partials to store */
            const Primitive *primitive;
            Span in[MAX_OPERANDS];
            Slot partials[MAX_OPERANDS];
            Weights weights; /* of a sum */
            double usual_weight;
        } map;
        struct {
            Dense dense;
            const Column *columns;
            uint32_t n_columns;
        } rows;
        Column column; /* STEP_DOT; STEP_COPY has no weights */
        const Slot *gather;
        Scan scan;
        uint32_t block;
    };
} Step;

typedef enum { FLOW_EDGES, FLOW_PRODUCT, FLOW_DENSE, FLOW_SCATTER, FLOW_SCAN, FLOW_BLOCK } FlowKind;

/* Carries the adjoints of `count` users back to their operands. */
typedef struct {
    FlowKind kind;
    uint32_t count;
    Span user;
    union {
        Range edges;
        struct {
            Span operand;
            Weights weights; /* the partials; if there are no numbers, they are at `partials` */
            Slot partials;
        } product;
        Dense dense;
        Column scatter;
        uint32_t step; /* a scan */
        uint32_t block;
    };
} Flow;

typedef struct {
    Slot slot;
    uint32_t count;
    double low, high;
} CheckRun;

/* Segment 0 is shared. The others are tiles, and all use the same slots. */
typedef struct {
    Range steps, flows, checks;
    Slot objective; /* this segment's part of it */
    Slot end;       /* of its slots */
} Segment;

typedef struct {
    const Step *steps;
    const Flow *flows;
    const Instruction *instructions;
    const Edge *edges;
    const CheckRun *checks;
    const BlockCall *blocks;
    const Primitive *const *primitives;
    const Segment *segments;
    const double *constants; /* for the slots from -1 down */
    const Slot *outputs;
    size_t n_segments, n_blocks, n_constants, n_slots, n_inputs, n_outputs;
    double cost;
} Program;

/* The program lives in the graph's lasting arena. A `scalar` one has only tapes and blocks, as
 * machine_tangents needs. */
const Program *program_compile(Graph *, const Goals *, bool scalar);
