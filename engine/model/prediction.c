/* Whether new data leaves the parameters their meaning. It does not if the density and the outputs
 * share a quantity that pools rows of that data, such as its mean: the draws were fitted with one
 * value of it, and would be used with another. The program is traced with the data as symbols, so
 * that equal work becomes one node however it is written. A single number of transformed data that
 * differs between the two data sets may not be shared either, however it was made: one row as a
 * baseline, say, or a scale chosen by a branch.
 *
 * Data that is not rows, such as a centre that the user worked out, may not change the density. */
#include "lang/walk.h"
#include "model/internal.h"

#include <math.h>

/* What a node depends on: nothing of the variable, one of its rows (from 1), or else these. */
enum { NO_ROW = 0, POOLED = -1, PARAMETERS = -2 };
enum { IN_DENSITY = 1, IN_OUTPUTS = 2 };

typedef struct {
    int declared_at; /* its statement in transformed data */
    const Symbol *symbol;
} Moved;

typedef struct {
    const Model *model;
    const Model *other; /* if not NULL, look for numbers that have moved instead */
    const Symbol *variable;
    const double *declared;
    LIST(Moved) moved;
    Rng rng;
    Value data; /* the value that the variable is given */
    const Real *parameters;
    const Real *stand_ins; /* an input for each that has moved */
    Real density;
    Real *outputs; /* cells that are not reached stay 0 */
    bool pools;
    const Symbol *shared; /* one that has moved, and is both fitted and predicted with */
} Probe;

static bool is_unchanged(const Model *a, const Model *b, const Symbol *variable) {
    const Value *before = &a->globals[variable->slot], *after = &b->globals[variable->slot];
    return value_same_dims(before, after) &&
           memcmp((const char *)before->cells, after->cells, before->size * sizeof(Real)) == 0;
}

static void find_moved(Arena *arena, Probe *probe) {
    Statements block = probe->model->program->blocks[BLOCK_TRANSFORMED_DATA];
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const Symbol *symbol = block.items[i]->declaration.symbol;
        if (type_is_scalar(symbol->type) && !is_unchanged(probe->model, probe->other, symbol))
            LIST_PUSH(arena, probe->moved, (Moved){i, symbol});
    }
}

/* A number that has moved gives way to its stand-in once it has its final value. */
static void run_transformed_data(Evaluator *ev, const Probe *probe) {
    Statements block = probe->model->program->blocks[BLOCK_TRANSFORMED_DATA];
    for (int i = 0; i < block.count; i++) {
        run_statements(ev, (Statements){block.items + i, 1});
        for (size_t m = 0; m < probe->moved.count && probe->moved.items[m].declared_at <= i; m++) {
            Real *cell = evaluator_variable(ev, probe->moved.items[m].symbol)->cells;
            if (graph_concrete(ev->g, *cell) == graph_concrete(ev->g, probe->stand_ins[m]))
                *cell = probe->stand_ins[m];
        }
    }
}

/* A probe with no room for outputs ends at the density. */
static void run_on_symbols(Evaluator *ev, void *context) {
    Probe *probe = context;
    const StanProgram *program = probe->model->program;
    read_parameters(ev, &probe->model->views[SPACE_DECLARED], probe->parameters, false);
    *evaluator_variable(ev, probe->variable) = probe->data;
    probe->rng = transformed_data_rng(probe->model);
    ev->g->rng = &probe->rng;
    run_transformed_data(ev, probe);
    run_statements(ev, program->blocks[BLOCK_TRANSFORMED_PARAMETERS]);
    run_statements(ev, program->blocks[BLOCK_MODEL]);
    probe->density = target_total(ev);
    if (!probe->outputs)
        return;
    run_statements(ev, program->blocks[BLOCK_GENERATED_QUANTITIES]);
    for (size_t v = 0; v < probe->model->layout.n_variables; v++)
        cells_to_flat(evaluator_variable(ev, probe->model->symbols[v]),
                      probe->outputs + probe->model->layout.variables[v].first,
                      FIRST_INDEX_FASTEST);
}

static int join(int a, int b) {
    if (a == PARAMETERS || b == PARAMETERS)
        return PARAMETERS;
    return a == NO_ROW ? b : b == NO_ROW || a == b ? a : POOLED;
}

static bool mentions(const Expr *expr, const Symbol *symbol) {
    bool found = expr->kind == EXPR_VARIABLE && expr->symbol == symbol;
    for (int i = 0; i < expr->n_args; i++)
        found |= mentions(expr->args[i], symbol);
    return found;
}

/* A size, as a number in arithmetic, counts all the rows. */
static bool is_size(const StanProgram *program, const Symbol *symbol) {
    Statements block = program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        for (int d = 0; d < type_rank(declaration->symbol->type); d++)
            if (mentions(declaration->sizes[d], symbol))
                return true;
    }
    return false;
}

static int *find_rows(Evaluator *ev, const Probe *probe, const Value *data) {
    const Graph *g = ev->g;
    int *rows = ARENA_NEW(ev->arena, int, g->nodes.count), strides[MAX_RANK];
    value_strides(data, strides);
    int scalar = is_size(probe->model->program, probe->variable) ? POOLED : NO_ROW;
    for (size_t i = 0; i < g->n_inputs; i++)
        rows[FIRST_INPUT + i] = i >= (size_t)data->size ? PARAMETERS
                                : type_is_scalar(data->type)
                                    ? scalar
                                    : 1 + (int)i / strides[0] % data->dims[0];
    for (size_t id = 0; id < g->nodes.count; id++) {
        Operands operands = node_operands(g, &g->nodes.items[id]);
        for (size_t i = 0; i < operands.count; i++)
            rows[id] = join(rows[id], rows[operand_at(operands, i)]);
    }
    return rows;
}

static void probe_variable(Evaluator *plain, void *context) {
    Probe *probe = context;
    const Model *model = probe->model;
    Graph *g = plain->g;
    Value data = model->globals[probe->variable->slot];
    if (probe->other) {
        find_moved(plain->arena, probe);
        if (probe->moved.count == 0)
            return;
    }
    size_t n_given = (size_t)data.size + model->layout.declared_dim,
           n_inputs = n_given + probe->moved.count, n_outputs = model->layout.n_outputs;
    double *point = ARENA_NEW(plain->arena, double, n_inputs);
    for (size_t i = 0; i < n_given; i++)
        point[i] = i < (size_t)data.size ? data.cells[i].number : probe->declared[i - data.size];
    for (size_t m = 0; m < probe->moved.count; m++)
        point[n_given + m] = model->globals[probe->moved.items[m].symbol->slot].cells->number;
    data.cells = ARENA_NEW(plain->arena, Real, n_inputs);
    probe->stand_ins = data.cells + n_given;
    probe->outputs = ARENA_NEW(plain->arena, Real, n_outputs);
    g->exact = true; /* which keeps a mean a node of its own */
    graph_add_inputs(g, n_inputs, point, data.cells);
    if (is_size(model->program, probe->variable))
        g->watched_size = data.cells[0];

    Evaluator ev;
    open_model(&ev, model, g);
    probe->data = data;
    probe->parameters = data.cells + data.size;
    if (!evaluator_try(&ev, run_on_symbols, probe))
        return; /* the program fails on this data, and so shows nothing */
    NodeId *roots = ARENA_NEW(ev.arena, NodeId, n_outputs + 1);
    for (size_t i = 0; i <= n_outputs; i++)
        roots[i] = real_node(g, i < n_outputs ? probe->outputs[i] : probe->density, 0);
    uint8_t *uses = ARENA_NEW(ev.arena, uint8_t, g->nodes.count);
    for (size_t i = 0; i <= n_outputs; i++)
        uses[roots[i]] |= i < n_outputs ? IN_OUTPUTS : IN_DENSITY;
    const int *rows = find_rows(&ev, probe, &data);
    for (size_t id = g->nodes.count; id-- > 0;) {
        probe->pools |= rows[id] == POOLED && uses[id] == (IN_DENSITY | IN_OUTPUTS);
        Operands operands = node_operands(g, &g->nodes.items[id]);
        for (size_t i = 0; i < operands.count; i++)
            uses[operand_at(operands, i)] |= uses[id];
    }
    for (size_t m = 0; m < probe->moved.count; m++)
        if (uses[FIRST_INPUT + n_given + m] == (IN_DENSITY | IN_OUTPUTS))
            probe->shared = probe->moved.items[m].symbol;
}

static bool check_variable(const Model *model, const Model *other, const Symbol *variable,
                           const double *declared, Error *error) {
    Probe probe = {model, other, variable, .declared = declared};
    Budget budget = model_budget(&model->settings.limits);
    if (!run_plain(model->program, &model->settings.limits, &budget, probe_variable, &probe, error))
        return false;
    if (probe.shared) {
        error_set(error, ERROR_DATA,
                  "the new data would change what the parameters mean: it changes %s, which the "
                  "program both fits and predicts with. Declare the new rows as data of their own, "
                  "and use those in generated quantities",
                  probe.shared->name);
        return error_at_field(error, "data");
    }
    if (!probe.pools)
        return true;
    error_set(
        error, ERROR_DATA,
        "new values of %s would change what the parameters mean: the program both fits and "
        "predicts with something that pools the rows, such as a mean for centring. Declare the "
        "new rows as data of their own, such as %s_new, and use those in generated quantities",
        variable->name, variable->name);
    return error_at_field(error, "data.%s", variable->name);
}

typedef struct {
    const Model *model;
    const Symbol *variable;
    bool has_observed_rows; /* it is as long as data that a distribution is for */
    bool is_argument;       /* of such a distribution, as it stands */
    bool is_worked_on;      /* anywhere else */
} Role;

static bool is_likelihood(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->callee.builtin &&
           (expr->has_bar || strstr(expr->callee.builtin->name, "_lp")) && expr->args[0]->is_data;
}

static bool note_role(void *context, const Expr *expr) {
    Role *role = context;
    role->is_worked_on |= expr->kind == EXPR_VARIABLE && expr->symbol == role->variable;
    if (!is_likelihood(expr))
        return true;
    const Expr *observed = expr;
    while (observed->n_args > 0)
        observed = observed->args[0];
    const Value *globals = role->model->globals, *own = &globals[role->variable->slot];
    if (observed->kind == EXPR_VARIABLE && observed->symbol->is_global &&
        observed->symbol->block <= BLOCK_TRANSFORMED_DATA && !type_is_scalar(observed->type) &&
        !type_is_scalar(own->type))
        role->has_observed_rows |= globals[observed->symbol->slot].dims[0] == own->dims[0];
    for (int i = 0; i < expr->n_args; i++)
        if (expr_root(expr->args[i])->symbol == role->variable)
            role->is_argument = true;
        else
            walk_expr(expr->args[i], note_role, role);
    return false;
}

/* Such as a number of trials, a known error, or a column beside the outcome. */
static bool describes_observations(const Model *model, const Symbol *variable) {
    Role role = {model, .variable = variable};
    for (BlockKind block = BLOCK_TRANSFORMED_DATA; block <= BLOCK_MODEL; block++)
        walk_statements(model->program->blocks[block], note_role, &role);
    return role.has_observed_rows || (role.is_argument && !role.is_worked_on);
}

/* Rows are as many as the longest data has. A list as long as a matrix is wide is about its
 * columns. */
static bool is_constant(const Model *fitted, const Model *updated, const Symbol *variable) {
    const Value *value = &fitted->globals[variable->slot];
    if (type_is_scalar(variable->type))
        return !is_size(fitted->program, variable);
    if (!value_same_dims(value, &updated->globals[variable->slot]))
        return false;
    Statements block = fitted->program->blocks[BLOCK_DATA];
    bool is_shorter = false, is_across = false, has_columns = type_rank(value->type) > 1;
    for (int i = 0; i < block.count; i++) {
        const Value *other = &fitted->globals[block.items[i]->declaration.symbol->slot];
        int rank = type_rank(other->type);
        if (rank == 0 || other->dims[0] == value->dims[0])
            continue;
        is_shorter |= other->dims[0] > value->dims[0];
        is_across |= rank == 2 && other->dims[0] > 0 && other->dims[1] == value->dims[0];
    }
    return is_shorter || (is_across && !has_columns);
}

/* The model's density at the draw, with one variable taken from `other`; NaN if it has none. */
static void probe_density(Evaluator *plain, void *context) {
    Probe *probe = context;
    size_t count = probe->model->layout.declared_dim;
    Real *parameters = ARENA_NEW(plain->arena, Real, count + 1);
    for (size_t i = 0; i < count; i++)
        parameters[i] = real_constant(probe->declared[i]);
    Evaluator ev;
    open_model(&ev, probe->model, plain->g);
    probe->data = probe->other->globals[probe->variable->slot];
    probe->parameters = parameters;
    if (!evaluator_try(&ev, run_on_symbols, probe))
        probe->density = real_constant(NAN);
}

static bool find_density(const Model *model, const Model *other, const Symbol *variable,
                         const double *declared, double *density, Error *error) {
    Probe probe = {model, other, variable, .declared = declared};
    Budget budget = model_budget(&model->settings.limits);
    bool ok =
        run_plain(model->program, &model->settings.limits, &budget, probe_density, &probe, error);
    *density = probe.density.number;
    return ok;
}

static bool check_constant(const Model *fitted, const Model *updated, const Symbol *variable,
                           const double *declared, Error *error) {
    double before, after;
    if (!find_density(fitted, fitted, variable, declared, &before, error) ||
        !find_density(fitted, updated, variable, declared, &after, error))
        return false;
    if (isnan(before) || before == after)
        return true;
    error_set(
        error, ERROR_DATA,
        "the draws were fitted with another %s, and a prediction does not fit them again. If "
        "it is a centre, a scale or part of a prior, leave it out. If the parameters mean the "
        "same whatever it is, as with a dose, add \"vary\": [\"%s\"]",
        variable->name, variable->name);
    return error_at_field(error, "data.%s", variable->name);
}

static bool check_constants(const Model *fitted, const Model *updated, const double *declared,
                            Names varied, Error *error) {
    Statements block = fitted->program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        const Symbol *variable = block.items[i]->declaration.symbol;
        bool may_vary = false;
        for (size_t k = 0; k < varied.count; k++)
            may_vary |= strcmp(varied.items[k], variable->name) == 0;
        if (!may_vary && !is_unchanged(fitted, updated, variable) &&
            is_constant(fitted, updated, variable) && !describes_observations(fitted, variable) &&
            !check_constant(fitted, updated, variable, declared, error))
            return false;
    }
    return true;
}

static bool check_shapes(const Model *fitted, const Model *updated, Error *error) {
    for (int i = 0; i < fitted->program->blocks[BLOCK_PARAMETERS].count; i++) {
        const Value *before = &fitted->shapes[i], *after = &updated->shapes[i];
        for (int d = 0; d < type_rank(before->type); d++) {
            if (before->dims[d] == after->dims[d])
                continue;
            error_set(error, ERROR_DATA,
                      "the new data changes a size of the parameter %s from %d to %d",
                      fitted->symbols[i]->name, before->dims[d], after->dims[d]);
            return error_at_field(error, "data");
        }
    }
    return true;
}

bool model_check_prediction(const Model *fitted, const Model *updated, const double *declared,
                            Names varied, Error *error) {
    if (!check_shapes(fitted, updated, error) ||
        !check_constants(fitted, updated, declared, varied, error))
        return false;
    Statements block = fitted->program->blocks[BLOCK_DATA];
    const Symbol *changed = NULL;
    for (int i = block.count; i-- > 0;) { /* so that an error names a column before its size */
        const Symbol *variable = block.items[i]->declaration.symbol;
        bool has_rows = !type_is_scalar(variable->type) || is_size(fitted->program, variable);
        if (!has_rows || is_unchanged(fitted, updated, variable))
            continue;
        changed = variable;
        /* Either alone may miss it: one new row pools nothing, and a fit may predict no rows. */
        if (!check_variable(fitted, NULL, variable, declared, error) ||
            !check_variable(updated, NULL, variable, declared, error))
            return false;
    }
    return !changed || (check_variable(fitted, updated, changed, declared, error) &&
                        check_variable(updated, fitted, changed, declared, error));
}

bool model_compare_densities(const Model *fitted, const Model *updated, const double *declared,
                             bool *differ, Error *error) {
    Statements block = fitted->program->blocks[BLOCK_DATA];
    *differ = false;
    for (int i = 0; i < block.count; i++) {
        const Symbol *variable = block.items[i]->declaration.symbol;
        if (is_unchanged(fitted, updated, variable))
            continue;
        double before, after = NAN;
        bool ok = find_density(fitted, fitted, variable, declared, &before, error) &&
                  find_density(updated, updated, variable, declared, &after, error);
        *differ = before != after;
        return ok;
    }
    return true;
}
