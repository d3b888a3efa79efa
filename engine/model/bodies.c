/* A program's blocks as functions of its parameters. */
#include "model/internal.h"

#include <math.h>

void open_model(Evaluator *ev, const Model *model, Graph *g) {
    evaluator_open(ev, g, model->program->n_slots, model->globals,
                   (Depth){model->settings.limits.recursion, 0});
}

static bool is_constrained(const Declaration *declaration) {
    return declaration->constraint != CONSTRAINT_NONE || declaration->lower || declaration->upper;
}

void run_block(Evaluator *ev, const StanProgram *program, BlockKind kind) {
    Statements block = program->blocks[kind];
    run_statements(ev, block);
    for (int i = 0; i < block.count; i++) {
        const Stmt *stmt = block.items[i];
        if (stmt->kind != STMT_DECLARE || !is_constrained(&stmt->declaration))
            continue;
        ArenaMark mark = arena_mark(ev->arena);
        const Symbol *symbol = stmt->declaration.symbol;
        Constraint constraint = declaration_constraint(ev, stmt);
        constraint_check(ev->g, ev->arena, &constraint, symbol->name,
                         evaluator_variable(ev, symbol));
        arena_release(ev->arena, mark);
    }
}

void read_parameters(Evaluator *ev, const ModelView *view, const Real *x, bool with_jacobian) {
    Statements block = view->model->program->blocks[BLOCK_PARAMETERS];
    for (int i = 0; i < block.count; i++) {
        Value *value = declaration_bind(ev, block.items[i]);
        Constraint constraint = declaration_constraint(ev, block.items[i]);
        if (view->space == SPACE_DECLARED) {
            cells_from_flat(value, x, FIRST_INDEX_FASTEST);
            constraint_check(ev->g, ev->arena, &constraint,
                             block.items[i]->declaration.symbol->name, value);
            x += value->size;
            continue;
        }
        Real jacobian = constraint_apply(ev->g, ev->arena, &constraint, x, value);
        if (with_jacobian)
            target_add(ev, jacobian);
        x += constraint_free_size(ev->g, constraint.kind, value);
    }
}

/* Returns the end of what it wrote. */
static Real *write_variables(Evaluator *ev, Statements block, Real *row) {
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const Value *value = evaluator_variable(ev, block.items[i]->declaration.symbol);
        cells_to_flat(value, row, FIRST_INDEX_FASTEST);
        row += value->size;
    }
    return row;
}

void body_density(const void *context, Graph *g, const Real *x, Real *lp) {
    const ModelView *view = context;
    const StanProgram *program = view->model->program;
    Evaluator ev;
    open_model(&ev, view->model, g);
    ev.with_jacobian = view->space != SPACE_MODE;
    read_parameters(&ev, view, x, view->space == SPACE_UNCONSTRAINED);
    run_block(&ev, program, BLOCK_TRANSFORMED_PARAMETERS);
    run_statements(&ev, program->blocks[BLOCK_MODEL]);
    *lp = target_total(&ev);
}

void body_outputs(const void *context, Graph *g, const Real *x, Real *row) {
    const ModelView *view = context;
    const StanProgram *program = view->model->program;
    Evaluator ev;
    open_model(&ev, view->model, g);
    read_parameters(&ev, view, x, false);
    row = write_variables(&ev, program->blocks[BLOCK_PARAMETERS], row);
    if (view->model->settings.is_prediction)
        run_block(&ev, program, BLOCK_TRANSFORMED_PARAMETERS);
    else /* the density has checked their constraints */
        run_statements(&ev, program->blocks[BLOCK_TRANSFORMED_PARAMETERS]);
    row = write_variables(&ev, program->blocks[BLOCK_TRANSFORMED_PARAMETERS], row);
    run_block(&ev, program, BLOCK_GENERATED_QUANTITIES);
    write_variables(&ev, program->blocks[BLOCK_GENERATED_QUANTITIES], row);
}

void body_constrain(const void *context, Graph *g, const Real *q, Real *declared) {
    const ModelView *view = context;
    Evaluator ev;
    open_model(&ev, view->model, g);
    read_parameters(&ev, view, q, false);
    write_variables(&ev, view->model->program->blocks[BLOCK_PARAMETERS], declared);
}

void body_unconstrain(const void *context, Graph *g, const Real *in, Real *q) {
    const Model *model = ((const ModelView *)context)->model;
    const Real *declared = in;
    memcpy(q, in + model->layout.declared_dim, model->layout.dim * sizeof *q);
    Evaluator ev;
    open_model(&ev, model, g);
    Statements block = model->program->blocks[BLOCK_PARAMETERS];
    for (int i = 0; i < block.count; i++) {
        const char *name = block.items[i]->declaration.symbol->name;
        Value *value = declaration_bind(&ev, block.items[i]);
        Constraint constraint = declaration_constraint(&ev, block.items[i]);
        size_t n_free = constraint_free_size(g, constraint.kind, value);
        if (value->size == 0 || isnan(declared->number)) {
            constraint_apply(g, ev.arena, &constraint, q, value);
        } else {
            cells_from_flat(value, declared, FIRST_INDEX_FASTEST);
            constraint_check(g, ev.arena, &constraint, name, value);
            constraint_remove(g, ev.arena, &constraint, value, q);
            for (size_t k = 0; k < n_free; k++)
                if (!isfinite(q[k].number))
                    graph_reject(g,
                                 "%s is on the edge of its constraint, but must be strictly inside",
                                 name);
        }
        declared += value->size;
        q += n_free;
    }
}
