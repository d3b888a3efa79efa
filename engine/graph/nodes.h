/* Inside a graph: for the code that builds, rewrites and compiles it. Nodes stand in the order
 * of their making, so every operand precedes its users. */
#pragma once

#include "base/printer.h"
#include "graph/graph.h"

#include <stdatomic.h>

typedef uint32_t NodeId;

/* Every graph starts with the constant 1, which carries the constant term of linear forms. Its
 * inputs follow. */
enum { NODE_ONE, FIRST_INPUT };

typedef struct __attribute__((packed, aligned(4))) {
    double coefficient;
    NodeId node;
} Term;

typedef struct {
    uint8_t op;
    uint8_t bounded;    /* checks imply: 1, it is not NaN; 2, it is finite */
    uint16_t primitive; /* index in Graph.primitives */
    uint32_t site;      /* equal for the nodes that one place in the source makes */
    uint32_t check;     /* 1 + index in Graph.checks, or 0 */
    uint32_t place;     /* scratch: where the node stands in the row being built */
    NodeId first_user;  /* see graph_intern */
    union {
        NodeId operands[MAX_OPERANDS]; /* OP_RESULT: its block; OP_BLOCK: index in Graph.blocks */
        struct {
            uint32_t first, count; /* in Graph.terms */
        } row;
        Term constant; /* only the coefficient */
    };
} Node;

typedef struct {
    NodeId node;
    double low, high;
} Check;

/* The results of a block are the nodes that follow it. */
typedef struct {
    Block block;
    const NodeId *inputs;
    NodeId node;
} BlockNode;

/* What a compiled program tells its caller: each is nonzero at a point where it happened. */
typedef enum {
    SIGNAL_FATAL,   /* the program reached an error */
    SIGNAL_PRINT,   /* it reached a print statement */
    SIGNAL_OVERRUN, /* a loop outran its unrolled iterations */
    SIGNAL_DEEP,    /* a loop used more than half of them */
    SIGNAL_COUNT
} Signal;

typedef struct {
    uint32_t hash;
    NodeId node;
} HashEntry;

enum { FORM_CACHE_SIZE = 1024 };
typedef struct {
    Real form;
    NodeId node;
} FormCacheEntry;

typedef LIST(Term) Terms;

struct Graph {
    /* Set by the owner. */
    Trap *trap;
    Arena *lasting;          /* lasts as long as anything compiled from this graph */
    const atomic_bool *stop; /* may be NULL */
    Rng *rng;                /* if set, draws happen at once */
    Printer printer;         /* its `write` is cleared once the log is full */
    bool exact;              /* round as the source does, for values that may be compared */
    bool stepwise;           /* with `exact`: round after each addition too */
    int unroll_limit;        /* iterations of a loop whose condition is a symbol */
    Real watched_size;       /* in an eager graph, a symbol that stands for sizes equal to it */

    /* Set by the code that is traced. */
    Position position;
    const char *caller; /* the library function at work, or NULL */
    uint32_t context;   /* the calls and short loops that led here */
    double repetitions; /* the product of the trip counts of the loops that led here */
    Real predicate;     /* 1, or a symbol that is nonzero at the points that get here */
    Real signals[SIGNAL_COUNT];

    Arena tables, scratch; /* the lists below; the traced code's temporaries */
    bool gave_up;          /* graph_concrete met a symbol */
    bool draws;            /* some node is a draw */
    bool eager;            /* `values` holds every node's number at one point */
    size_t speculation;    /* iterations unrolled and cells enumerated */
    uint32_t strand, ticks;
    size_t n_inputs;
    LIST(Node) nodes;
    LIST(double) values;
    Terms terms;               /* of forms and of rows */
    LIST(uint64_t) read_forms; /* a bit for each term: a form that ends there became a node */
    LIST(Check) checks;
    LIST(BlockNode) blocks;
    LIST(const Primitive *) primitives;
    HashEntry *hashed;
    size_t hashed_count, hashed_capacity;
    FormCacheEntry *form_cache;
};

/* The budget must have a trap. With no `lasting` arena, nothing outlives graph_close. Until
 * graph_add_inputs, a graph only folds constants and holds no memory. */
void graph_open(Graph *, Budget *, Arena *lasting);
void graph_close(Graph *);
/* Once. With a `point`, the graph is eager: graph_concrete answers for that point. */
void graph_add_inputs(Graph *, size_t count, const double *point, Real *inputs);
/* Frees the scratch, and forgets which nodes are equal. */
void graph_end_tracing(Graph *);

/* A symbol's payload is a node, or with a length, a linear form in Graph.terms. */
static inline Real real_symbol(uint32_t index, uint32_t form_length) {
    uint64_t bits = REAL_SYMBOL_TAG << 48 | (uint64_t)form_length << 32 | index;
    Real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline uint32_t symbol_index(Real x) {
    return (uint32_t)real_bits(x);
}

static inline uint32_t symbol_form_length(Real x) {
    return (uint8_t)(real_bits(x) >> 32);
}

/* The node that x is, or NULL for a constant or a form. Making a node moves it. */
static inline const Node *real_as_node(const Graph *g, Real x) {
    return real_is_constant(x) || symbol_form_length(x) ? NULL : &g->nodes.items[symbol_index(x)];
}

static inline Real node_real(const Graph *g, NodeId id) {
    const Node *node = &g->nodes.items[id];
    return node->op == OP_CONSTANT ? real_constant(node->constant.coefficient) : real_symbol(id, 0);
}

/* Whether a node's value is one of its operands, so that a difference from it may be exactly 0. */
static inline bool is_choice(const Node *node) {
    return node && (node->op == OP_MIN || node->op == OP_MAX || node->op == OP_ABS ||
                    node->op == OP_SELECT);
}

static inline const Term *node_terms(const Graph *g, const Node *row) {
    return g->terms.items + row->row.first;
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

/* Whether `count` elements or iterations are few, and inside a long loop. See graph_strand. */
bool graph_wants_strands(const Graph *, size_t count);

/* The nodes that a node of any kind reads. */
typedef struct {
    const char *first;
    size_t stride, count;
} Operands;

Operands node_operands(const Graph *, const Node *);

static inline NodeId operand_at(Operands operands, size_t i) {
    NodeId id;
    memcpy(&id, operands.first + i * operands.stride, sizeof id);
    return id;
}

/* Of a kernel operation or a primitive. */
int node_arity(const Graph *, const Node *);
/* Bit i is set if the node has a partial for operand i. */
unsigned node_smooth_operands(const Graph *, const Node *);

/* Appends a node. `role` tells apart the nodes that one place makes; `value` is for eager graphs.
 */
NodeId graph_append(Graph *, Node, uint32_t role, double value);
/* The same, unless an equal node exists. */
NodeId graph_intern(Graph *, Node, uint32_t role, double value);
/* Any Real as a node. */
NodeId real_node(Graph *, Real, uint32_t role);

/* Splits a multiple of a single node into both; anything else has the factor 1. */
Real real_factor(const Graph *, Real, double *factor);

/* A row is built by adding terms, with no other row or form made meanwhile. */
static inline size_t row_begin(const Graph *g) {
    return g->terms.count;
}
void row_add(Graph *, size_t row, double coefficient, NodeId);
NodeId row_end(Graph *, size_t row, uint32_t role);

/* Leaves the trace: this code has to be interpreted. */
_Noreturn void graph_give_up(Graph *);
/* Counts work that only some points need, and gives up when there is too much of it. */
void graph_speculate(Graph *, size_t amount);
/* Raises a signal at the points that get here. */
void graph_signal(Graph *, Signal);
