/* Stan's two interfaces to ODE solvers, as one block.
 *
 * Its inputs are t0, y0, the cells p of the arguments that are not constant, and the times. Its
 * outputs are y at each time, then a report: the status, and the last t and y that f was given. */
#include "lib/dense.h"
#include "lib/func/rows.h"
#include "lib/ode/solver.h"

#include <math.h>

typedef struct {
    const Routine *f; /* of t, y and p */
    size_t n, n_inputs, n_times;
    /* The directions of the sensitivities are inputs `first_varying` to `n_inputs`, then t0. */
    size_t first_varying, t0_varies, times_vary, stiff;
    double relative, absolute, max_steps;
} Problem;

typedef struct {
    Ode ode;
    double *state, *states, *slope;
} Work;

static size_t direction_count(const Problem *p) {
    return p->n_inputs - p->first_varying + p->t0_varies;
}

static void *work_start(const void *settings, Arena *arena) {
    const Problem *p = settings;
    Work *w = ARENA_NEW(arena, Work, 1);
    w->ode = (Ode){.f = routine_start(p->f, arena),
                   .n = p->n,
                   .n_inputs = p->n_inputs,
                   .n_directions = direction_count(p),
                   .relative = p->relative,
                   .absolute = p->absolute,
                   .max_steps = p->max_steps,
                   .expects_stiffness = p->stiff};
    ode_start(&w->ode, arena);
    for (size_t i = p->first_varying; i < p->n_inputs; i++)
        w->ode.tangents[i * w->ode.width + i - p->first_varying] = 1;
    w->state = ode_new_states(&w->ode, arena, 1);
    w->states = ode_new_states(&w->ode, arena, p->n_times);
    w->slope = ARENA_NEW(arena, double, p->n);
    return w;
}

/* Its caller has checked this too, but a compiled check does not stop the evaluation. */
static bool is_well_posed(const Problem *p, const double *in) {
    const double *times = in + p->n_inputs;
    bool rising = times[0] > in[0];
    for (size_t i = 1; i < p->n_times; i++)
        rising &= times[i] >= times[i - 1];
    return rising && dense_is_finite(1 + p->n, in) && isfinite(times[p->n_times - 1]);
}

/* At the start dy/dy0 is the identity, and dy/dt0 is -f. */
static OdeStatus solve(const Problem *p, Work *w, const double *in) {
    size_t n = p->n, width = w->ode.width;
    double *sensitivities = w->state + padded(n);
    dense_fill(ode_state_size(&w->ode), 0, w->state);
    memcpy(w->state, in + 1, n * sizeof *in);
    for (size_t i = 0; width && p->first_varying == 1 && i < n; i++)
        sensitivities[i * width + i] = 1;
    if (width && p->t0_varies) {
        if (!ode_value_slope(&w->ode, in[0], w->state, w->slope))
            return ODE_REJECTED;
        for (size_t i = 0; i < n; i++)
            sensitivities[i * width + w->ode.n_directions - 1] = -w->slope[i];
    }
    OdeCourse course = {in[0], w->state, in + p->n_inputs, p->n_times, .states = w->states};
    return ode_solve(&w->ode, &course);
}

static void ode_forward(const void *settings, void *work, const double *in, double *out,
                        bool differentiate) {
    const Problem *p = settings;
    Work *w = work;
    w->ode.width = differentiate ? padded(w->ode.n_directions) : 0;
    memcpy(w->ode.inputs, in, p->n_inputs * sizeof *in);
    OdeStatus status = is_well_posed(p, in) ? solve(p, w, in) : ODE_STEP_VANISHED;
    for (size_t k = 0, size = ode_state_size(&w->ode); k < p->n_times; k++)
        for (size_t i = 0; i < p->n; i++)
            *out++ = status == ODE_OK ? w->states[k * size + i] : NAN;
    *out = status;
    memcpy(out + 1, w->ode.inputs, (1 + p->n) * sizeof *out);
}

static void ode_backward(const void *settings, void *work, const double *in, const double *out,
                         double *out_adjoint, double *in_adjoint) {
    const Problem *p = settings;
    Work *w = work;
    size_t n = p->n, directions = w->ode.n_directions;
    for (size_t k = 0; k < p->n_times && out[p->n_times * n] == ODE_OK; k++) {
        const double *y = w->states + k * ode_state_size(&w->ode), *adjoint = out_adjoint + k * n;
        bool timed = p->times_vary && ode_value_slope(&w->ode, in[p->n_inputs + k], y, w->slope);
        for (size_t i = 0; i < n; i++) {
            const double *row = y + padded(n) + i * w->ode.width;
            for (size_t d = 0; d < directions - p->t0_varies; d++)
                in_adjoint[p->first_varying + d] += adjoint[i] * row[d];
            if (p->t0_varies)
                in_adjoint[0] += adjoint[i] * row[directions - 1];
            if (timed)
                in_adjoint[p->n_inputs + k] += adjoint[i] * w->slope[i];
        }
    }
}

static const BlockType ode_block = {work_start, ode_forward, ode_backward};

typedef struct {
    enum { PLAIN, STIFF } kind;
    double tolerance, max_steps; /* the defaults */
    enum { VARIADIC, VARIADIC_WITH_CONTROLS, LEGACY } form;
} Interface;

enum { Y0, T0, TIMES, N_LEADING, N_LEGACY_PASSED = 3, N_CONTROLS = 3 };

static void check_start(const Call *call) {
    Graph *g = call->g;
    const Value *y0 = &call->args[Y0], *times = &call->args[TIMES];
    if (y0->size == 0 || times->size == 0)
        graph_fail(g, "neither the initial state nor the times may be empty");
    check_cells(g, call->arena, "the initial state", y0, DOMAIN_FINITE);
    check_real(g, "the initial time", call_real(call, T0), DOMAIN_FINITE);
    check_cells(g, call->arena, "times", times, DOMAIN_FINITE);
    check_less(g, "the initial time", call_real(call, T0), "the first of the times",
               times->cells[0]);
    for (int i = 1; i < times->size; i++)
        check_at_most(g, "a time", times->cells[i - 1], "the next", times->cells[i]);
}

static double control(const Call *call, int index, const char *name) {
    check_real(call->g, name, call_real(call, index), DOMAIN_POSITIVE_FINITE);
    return graph_concrete(call->g, call_real(call, index));
}

static Problem problem_of(const Call *call, const Interface *interface) {
    const Value *y0 = &call->args[Y0];
    Problem p = {.stiff = interface->kind == STIFF,
                 .n = y0->size,
                 .n_times = call->args[TIMES].size,
                 .first_varying = value_is_constant(y0) ? 1 + y0->size : 1,
                 .t0_varies = !value_is_constant(&call->args[T0]),
                 .times_vary = !value_is_constant(&call->args[TIMES]),
                 .relative = interface->tolerance,
                 .absolute = interface->tolerance,
                 .max_steps = interface->max_steps};
    int at = interface->form == LEGACY ? N_LEADING + N_LEGACY_PASSED : N_LEADING;
    if (interface->form != VARIADIC && call->n_args > at) {
        p.relative = control(call, at, "the relative tolerance");
        p.absolute = control(call, at + 1, "the absolute tolerance");
        p.max_steps = control(call, at + 2, "max_num_steps");
    }
    return p;
}

/* Says why a solve failed. If f rejected a point, calling it there gives its own message. */
static _Noreturn void explain(const Call *call, const Problem *p, Value *args, const Real *report) {
    Graph *g = call->g;
    double status = graph_concrete(g, report[0]), t = graph_concrete(g, report[1]);
    graph_tick(g);
    if (status == ODE_TOO_MANY_STEPS)
        graph_reject(g, "more than max_num_steps = %.0f steps were needed, at t = %g", p->max_steps,
                     t);
    if (status == ODE_REJECTED) {
        args[0].cells[0] = report[1];
        memcpy(args[1].cells, report + 2, p->n * sizeof *report);
        call->callback->invoke(call->callback, args);
    }
    graph_reject(g, "no step could be taken at t = %g: the derivatives may not be finite", t);
}

static Value integrate(const Call *call) {
    Graph *g = call->g;
    Arena *arena = call->arena;
    const Interface *interface = call->function->detail;
    const Value *y0 = &call->args[Y0], *times = &call->args[TIMES];
    check_start(call);
    Problem p = problem_of(call, interface);
    Value result = result_new(call, (int[]){times->size, y0->size});

    int first = N_LEADING + (interface->form == VARIADIC_WITH_CONTROLS ? N_CONTROLS : 0);
    int n_passed = interface->form == LEGACY ? N_LEGACY_PASSED : call->n_args - first;
    Value *args = ARENA_NEW(arena, Value, 2 + n_passed);
    args[0] = value_scalar(arena, BASE_REAL, real_placeholder());
    args[1] = value_copy(arena, y0);
    args[1].type.base = call->result.base;
    LIST(Real) in = {0};
    LIST_PUSH(arena, in, call_real(call, T0));
    for (int i = 0; i < y0->size; i++) {
        LIST_PUSH(arena, in, y0->cells[i]);
        args[1].cells[i] = real_placeholder();
    }
    for (int k = 0; k < n_passed; k++) {
        const Value *arg = &call->args[first + k];
        args[2 + k] = *arg;
        for (int i = 0; i < arg->size; i++)
            if (!real_is_constant(arg->cells[i]))
                LIST_PUSH(arena, in, arg->cells[i]);
    }
    p.n_inputs = in.count;
    p.f = call->callback->compile(call->callback, args, p.n);

    enum { TYPICAL_EVALUATIONS = 200 };
    double cost = TYPICAL_EVALUATIONS * routine_cost(p.f) * (double)(1 + direction_count(&p));
    Matrix out = matrix_new(g, arena, result.size + 2 + y0->size, 1);
    matrix_block(g, arena, (Block){&ode_block, &p, sizeof p, .cost = cost},
                 (Matrix){(int)in.count, 1, in.items}, matrix_of(times), out);
    arena_resize(arena, in.items, 0, sizeof(Real));
    if (!graph_require_range(g, out.cells[result.size], ODE_OK, ODE_OK))
        explain(call, &p, args, out.cells + result.size);
    result.cells = out.cells;
    return result;
}

#define NEW_STYLE(controls) \
    "vector[](function<vector(real, vector, ...)>, vector, real, real[], " controls "...)"
#define OLD_STYLE(controls)                                                                   \
    "real[,](function<real[](real, real[], real[], data real[], data int[])>, real[], real, " \
    "real[], real[], data real[], data int[]" controls ")"
#define CONTROLS "data real, data real, data int, "
#define BOTH_OLD OLD_STYLE("") "; " OLD_STYLE(", data real, data real, data real")
#define WITH(kind, tolerance, max_steps, form) \
    integrate, NULL, &(const Interface) {      \
        kind, tolerance, max_steps, form       \
    }

static const Function rows[] = {
    {"ode_rk45", NEW_STYLE(""), WITH(PLAIN, 1e-6, 1e6, VARIADIC)},
    {"ode_ckrk", NEW_STYLE(""), WITH(PLAIN, 1e-6, 1e6, VARIADIC)},
    {"ode_adams", NEW_STYLE(""), WITH(PLAIN, 1e-10, 1e8, VARIADIC)},
    {"ode_bdf", NEW_STYLE(""), WITH(STIFF, 1e-10, 1e8, VARIADIC)},
    {"ode_rk45_tol", NEW_STYLE(CONTROLS), WITH(PLAIN, 0, 0, VARIADIC_WITH_CONTROLS)},
    {"ode_ckrk_tol", NEW_STYLE(CONTROLS), WITH(PLAIN, 0, 0, VARIADIC_WITH_CONTROLS)},
    {"ode_adams_tol", NEW_STYLE(CONTROLS), WITH(PLAIN, 0, 0, VARIADIC_WITH_CONTROLS)},
    {"ode_bdf_tol", NEW_STYLE(CONTROLS), WITH(STIFF, 0, 0, VARIADIC_WITH_CONTROLS)},
    {"integrate_ode", OLD_STYLE(""), WITH(PLAIN, 1e-6, 1e6, LEGACY)},
    {"integrate_ode_rk45", BOTH_OLD, WITH(PLAIN, 1e-6, 1e6, LEGACY)},
    {"integrate_ode_adams", BOTH_OLD, WITH(PLAIN, 1e-10, 1e8, LEGACY)},
    {"integrate_ode_bdf", BOTH_OLD, WITH(STIFF, 1e-10, 1e8, LEGACY)},
};

const Functions ode_functions = {rows, COUNT_OF(rows)};
