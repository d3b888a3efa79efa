#include "vm/machine.h"

/* `width` numbers for each slot. */
static double *aligned_slots(const Program *program, size_t width, Arena *arena) {
    size_t below = padded(program->n_constants * width);
    return vectors_new(arena, below + program->n_slots * width + PADDING) + below;
}

Machine *machine_start(const Program *program, Arena *arena) {
    Machine *m = ARENA_NEW(arena, Machine, 1);
    m->program = program;
    m->kernels = SIMD_CHOOSE(vm_kernels);
    m->values = aligned_slots(program, 1, arena);
    m->adjoints = aligned_slots(program, 1, arena);
    for (size_t i = 0; i < program->n_constants; i++)
        *(m->values - 1 - i) = program->constants[i];
    m->block_work = ARENA_NEW(arena, void *, program->n_blocks);
    for (size_t i = 0; i < program->n_blocks; i++) {
        const Block *block = &program->blocks[i].block;
        m->block_work[i] = block->type->start ? block->type->start(block->settings, arena) : NULL;
    }
    return m;
}

/* A call of memcpy costs more than a few numbers do. */
static void copy_numbers(double *to, const double *from, size_t count) {
    enum { FEW = 16 };
    if (count > FEW) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static bool run_forward(Machine *m, const Segment *segment, bool differentiate) {
    m->kernels->forward(m, segment->steps, differentiate);
    return m->kernels->check(m, segment->checks);
}

static void clear_adjoints(Machine *m, Slot first, Slot end) {
    memset(m->adjoints + first, 0, (size_t)(end - first) * sizeof(double));
}

static void run_backward(Machine *m, const Segment *segment) {
    m->adjoints[segment->objective] = 1;
    m->kernels->backward(m, segment->flows);
}

bool machine_run(Machine *m, const double *in, double *objective, double *gradient) {
    const Program *program = m->program;
    const Segment *shared = program->segments;
    copy_numbers(m->values, in, program->n_inputs);
    if (gradient)
        clear_adjoints(m, 0, shared->end);
    if (!run_forward(m, shared, gradient != NULL))
        return false;
    *objective = m->values[shared->objective];
    for (const Segment *tile = shared + 1; tile < shared + program->n_segments; tile++) {
        if (gradient)
            clear_adjoints(m, shared->end, tile->end);
        if (!run_forward(m, tile, gradient != NULL))
            return false;
        *objective += m->values[tile->objective];
        if (gradient)
            run_backward(m, tile);
    }
    if (gradient) {
        run_backward(m, shared);
        copy_numbers(gradient, m->adjoints, program->n_inputs);
    }
    return true;
}

void machine_block_forward(Machine *m, uint32_t index, bool differentiate) {
    const BlockCall *call = &m->program->blocks[index];
    call->block.type->forward(call->block.settings, m->block_work[index], m->values + call->in,
                              m->values + call->out, differentiate);
}

const double *machine_block_pull_back(Machine *m, uint32_t index) {
    const BlockCall *call = &m->program->blocks[index];
    double *in_adjoint = memset(m->values + call->in_adjoint, 0, call->block.n_in * sizeof(double));
    call->block.type->backward(call->block.settings, m->block_work[index], m->values + call->in,
                               m->values + call->out, m->adjoints + call->out, in_adjoint);
    return in_adjoint;
}

void machine_block_backward(Machine *m, uint32_t index) {
    const BlockCall *call = &m->program->blocks[index];
    bool used = false; /* a block in a branch not taken may hold NaN */
    for (size_t i = 0; i < call->block.n_out && !used; i++)
        used = m->adjoints[call->out + i] != 0;
    if (!used)
        return;
    const double *in_adjoint = machine_block_pull_back(m, index);
    double *adjoints = m->adjoints + call->in;
#pragma omp simd
    for (size_t i = 0; i < call->block.n_in; i++)
        adjoints[i] += in_adjoint[i];
}

void machine_widen(Machine *m, size_t width, Arena *arena) {
    const Program *program = m->program;
    if (width <= m->tangent_width)
        return;
    m->tangent_width = width;
    m->tangents = aligned_slots(program, width, arena);
}

bool machine_tangents(Machine *m, const double *in, const double *in_tangents, size_t width,
                      size_t n_out, double *out_tangents) {
    copy_numbers(m->values, in, m->program->n_inputs);
    if (!run_forward(m, m->program->segments, true))
        return false;
    m->kernels->tangents(m, in_tangents, width, n_out, out_tangents);
    return true;
}
