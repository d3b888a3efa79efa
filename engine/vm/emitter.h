/* A program being written. Each function appends steps, and the flows that reverse them. */
#pragma once

#include "vm/program.h"

enum { SLOT_ZERO = -1, SLOT_ONE = -2 };
#define NO_SLOT INT32_MIN

typedef struct {
    Graph *g;
    Arena *scratch;
    const uint8_t *flags;
    bool scalar;
    Slot *slots;     /* by node */
    uint32_t *marks; /* by node; zero between batches */
    double *weights; /* by node, in the objective */
    Slot next_slot;
    Segment segment; /* the open one; only the starts of its ranges are set */
    LIST(Step) steps;
    LIST(Flow) flows;
    LIST(Instruction) instructions;
    LIST(Edge) edges;
    LIST(BlockCall) blocks;
    LIST(double) constants;
    double cost;
} Emitter;

static inline bool node_varies(const Emitter *e, NodeId id) {
    return e->flags[id] & NODE_VARIES;
}

/* Whether any of the nodes has an adjoint to pass on. */
bool emit_needs_flow(const Emitter *, const NodeId *, size_t count);

Slot emit_scalar_slots(Emitter *, size_t count);
/* Aligned and padded. */
Slot emit_vector_slots(Emitter *, size_t count);
Slot emit_constant(Emitter *, double);
/* The slot of a node that is computed already, or is a constant. */
Slot emit_slot_of(Emitter *, NodeId);

Weights emit_weights(Emitter *, const double *, size_t count);

void emit_step(Emitter *, Step);
void emit_flow(Emitter *, Flow);
void emit_instruction(Emitter *, Instruction);
/* Makes a flow of the edges from `first` to the last one pushed. */
void emit_edge_flow(Emitter *, size_t first);

/* The slots as a span, copied side by side if they are not so already. With `flows`, adjoints
 * that reach the copy go on to the originals. */
Span emit_span(Emitter *, const Slot *, size_t count, bool flows);

/* A lasting copy of the slots, if emit_span would have to gather them one by one; or else NULL. */
const Slot *emit_scattered(Emitter *, const Slot *, size_t count);

/* A batch whose operands lie in a few long stretches runs piece by piece, and copies nothing. */
typedef struct {
    const NodeId *nodes;
    size_t count;
    bool several;
} Pieces;

Pieces emit_pieces(const Emitter *, const NodeId *, size_t count);
/* Of the piece that starts at this node. */
size_t piece_length(const Emitter *, const Pieces *, size_t first);
/* For the results, side by side. */
Slot emit_piece_slots(Emitter *, const Pieces *);

/* Computes nodes of OP_LINEAR into consecutive slots, and returns the first. */
Slot emit_rows(Emitter *, const NodeId *, size_t count);
/* Arranged chains, whose heads are computed already. */
void emit_chains(Emitter *, const NodeId *, size_t count);
/* One sum of any length. */
void emit_sum(Emitter *, Slot out, const Term *, size_t count, bool flows);
