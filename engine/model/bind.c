/* The user's data and initial values meet their declarations. */
#include "base/suggest.h"
#include "model/internal.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    Evaluator *ev;
    const char *field; /* of the whole set, in the request */
    DataItem *items;   /* sorted by name */
    size_t count;
} Binder;

static int by_name(const void *a, const void *b) {
    return strcmp(((const DataItem *)a)->name, ((const DataItem *)b)->name);
}

static Binder binder_new(Evaluator *ev, const DataSet *set, const char *field) {
    Binder binder = {ev, field, arena_copy(ev->arena, set->items, set->count * sizeof(DataItem)),
                     set->count};
    qsort(binder.items, binder.count, sizeof(DataItem), by_name);
    return binder;
}

static const DataItem *find_item(const Binder *binder, const Stmt *declaration) {
    DataItem key = {.name = declaration->declaration.symbol->name};
    return bsearch(&key, binder->items, binder->count, sizeof key, by_name);
}

/* The message is the name, the index and then the rest. */
/* For an error that is set, and that says what is wrong with this variable. */
static _Noreturn void blame(const Binder *binder, const Stmt *declaration, const char *index) {
    Trap *trap = binder->ev->g->trap;
    const char *name = declaration->declaration.symbol->name;
    error_prepend(trap->error, "%s%s ", name, index);
    error_at_field(trap->error, "%s.%s%s", binder->field, name, index);
    trap->error->position = declaration->position;
    trap_rethrow(trap);
}

static _Noreturn PRINTF_LIKE(4, 5) void refuse(const Binder *binder, const Stmt *declaration,
                                               const char *index, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(binder->ev->g->trap->error, ERROR_DATA, format, arguments);
    va_end(arguments);
    blame(binder, declaration, index);
}

/* R writes a scalar as an array of one, and the other way round; `[]` is any empty container. */
static bool shape_fits(const DataItem *item, const Value *shape) {
    int rank = type_rank(shape->type);
    if (rank == 0 || item->rank == 0)
        return shape->size == 1 && (item->rank == 0 || (item->rank == 1 && item->dims[0] == 1));
    if (shape->size == 0 && item->rank == 1 && item->dims[0] == 0)
        return true;
    for (int d = 0; d < item->rank; d++)
        if (d == rank || item->dims[d] != shape->dims[d])
            return false;
    return item->rank == rank || item->dims[item->rank - 1] == 0;
}

static const char *shape_text(Arena *arena, int rank, const int *dims) {
    return rank ? arena_printf(arena, "an array of size %s", value_dims_text(arena, rank, dims))
                : "a single number";
}

static void refuse_problem(const Binder *binder, const Stmt *declaration, const DataItem *item) {
    if (item->problem)
        refuse(binder, declaration, item->problem_index ? item->problem_index : "", "%s",
               item->problem);
}

/* The likely cause of a shape that does not fit, to end a message. */
static const char *misfit_text(Arena *arena, const Stmt *declaration, const DataItem *item,
                               const Value *shape) {
    int rank = type_rank(shape->type);
    if (rank == 2 && item->rank == 2 && item->dims[0] == shape->dims[1] &&
        item->dims[1] == shape->dims[0])
        return "; it looks transposed: give a list of its rows";
    if (rank > 1 && item->rank == 1 && item->dims[0] == shape->size)
        return "; nest the values, as a list of its rows";
    for (int d = 0; d < rank && rank == item->rank; d++) {
        const Expr *size = declaration->declaration.sizes[d];
        if (item->dims[d] != shape->dims[d] && size->kind == EXPR_VARIABLE)
            return arena_printf(arena, ", since %s is %d", size->symbol->name, shape->dims[d]);
    }
    return "";
}

/* Gives the shape its cells. */
static void read_item(const Binder *binder, const Stmt *declaration, const DataItem *item,
                      Value *value, Arena *arena) {
    Arena *scratch = binder->ev->arena;
    refuse_problem(binder, declaration, item);
    if (!shape_fits(item, value))
        refuse(binder, declaration, "", "is %s, but its declaration needs %s%s",
               shape_text(scratch, item->rank, item->dims),
               shape_text(scratch, type_rank(value->type), value->dims),
               misfit_text(scratch, declaration, item, value));
    value->cells = ARENA_NEW(arena, Real, value->size);
    cells_from_flat(value, item->values, LAST_INDEX_FASTEST);
    for (int i = 0; i < value->size && value->type.base == BASE_INT; i++) {
        double x = value->cells[i].number;
        if (x != trunc(x) || x < INT_MIN || x > INT_MAX)
            refuse(binder, declaration, value_index_text(scratch, value, i),
                   "is %.15g, but must be an integer%s", x,
                   x == trunc(x) ? " that fits in 32 bits" : "");
        value->cells[i].number = (int)x; /* an integer has no -0 */
    }
}

/* The size that the first given variable declared with this one implies, or -1. */
static int infer_size(const Binder *binder, Statements block, int at) {
    const Symbol *symbol = block.items[at]->declaration.symbol;
    for (int i = at + 1;
         i < block.count && symbol->type.base == BASE_INT && type_is_scalar(symbol->type); i++) {
        const Declaration *user = &block.items[i]->declaration;
        int rank = type_rank(user->symbol->type);
        for (int d = 0; d < rank; d++) {
            const DataItem *item =
                user->sizes[d]->kind == EXPR_VARIABLE && user->sizes[d]->symbol == symbol
                    ? find_item(binder, block.items[i])
                    : NULL;
            if (!item)
                continue;
            refuse_problem(binder, block.items[i], item);
            if (item->rank == 0 || d < item->rank)
                return item->rank ? item->dims[d] : 1;
            if (item->dims[item->rank - 1] > 0)
                refuse(binder, block.items[i], "", "is %s, but its declaration has %d dimensions",
                       shape_text(binder->ev->arena, item->rank, item->dims), rank);
        }
    }
    return -1;
}

static _Noreturn void refuse_missing(const Binder *binder, Statements block, int at) {
    Suggestion suggestion = {.word = block.items[at]->declaration.symbol->name};
    bool *declared = ARENA_NEW(binder->ev->arena, bool, binder->count);
    for (int i = 0; i < block.count; i++) {
        const DataItem *item = find_item(binder, block.items[i]);
        if (item)
            declared[item - binder->items] = true;
    }
    enum { MOST_SHOWN = 8 };
    const char *unused = "";
    for (size_t i = 0, shown = 0; i < binder->count; i++) {
        if (declared[i])
            continue;
        suggestion_offer(&suggestion, binder->items[i].name);
        if (shown++ < MOST_SHOWN)
            unused =
                arena_printf(binder->ev->arena, "%s%s\"%.40s\"", unused,
                             *unused ? ", " : "; among its unused names: ", binder->items[i].name);
    }
    Error *error = binder->ev->g->trap->error;
    if (suggestion.best)
        error_set(error, ERROR_DATA, "is missing from the data, which has \"%s\"", suggestion.best);
    else
        error_set(error, ERROR_DATA, "is missing from the data%s", unused);
    error->cause = CAUSE_ABSENT;
    blame(binder, block.items[at], "");
}

void bind_data(Evaluator *ev, const StanProgram *program, const DataSet *data, Arena *lasting) {
    Binder binder = binder_new(ev, data, "data");
    Statements block = program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        graph_tick(ev->g);
        const Stmt *declaration = block.items[i];
        const Symbol *symbol = declaration->declaration.symbol;
        Value value = declaration_shape(ev, declaration);
        value.dims = arena_copy(lasting, value.dims, type_rank(value.type) * sizeof(int));
        const DataItem *item = find_item(&binder, declaration);
        if (item) {
            read_item(&binder, declaration, item, &value, lasting);
        } else {
            Real size = real_constant(value.size ? infer_size(&binder, block, i) : 0);
            if (size.number < 0)
                refuse_missing(&binder, block, i);
            value.cells = arena_copy(lasting, &size, sizeof size);
        }
        *evaluator_variable(ev, symbol) = value;
        Constraint constraint = declaration_constraint(ev, declaration);
        constraint_check(ev->g, ev->arena, &constraint, symbol->name, &value);
    }
}

typedef struct {
    const StanProgram *program;
    const DataSet *data;
    Arena arena;
} DataCheck;

static void check_data(Evaluator *ev, void *context) {
    DataCheck *check = context;
    bind_data(ev, check->program, check->data, &check->arena);
}

void blame_data(const StanProgram *program, Error *error) {
    if (!error_is_programs(error))
        return;
    error->kind = ERROR_DATA;
    error_at_field(error, "data");
    size_t name_length = strcspn(error->message, " [:");
    Statements block = program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        const char *name = block.items[i]->declaration.symbol->name;
        if (strlen(name) == name_length && memcmp(name, error->message, name_length) == 0)
            error_at_field(error, "data.%.*s", (int)strcspn(error->message, " :"), error->message);
    }
}

bool model_check_data(const StanProgram *program, const DataSet *data, const ModelLimits *limits,
                      Error *error) {
    Budget budget = model_budget(limits);
    DataCheck check = {program, data, {.budget = &budget}};
    bool fits = run_plain(program, limits, &budget, check_data, &check, error);
    if (!fits)
        blame_data(program, error);
    arena_free(&check.arena);
    return fits;
}

static bool declares(Statements block, const char *name, Suggestion *suggestion) {
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const char *declared = block.items[i]->declaration.symbol->name;
        if (strcmp(declared, name) == 0)
            return true;
        if (suggestion)
            suggestion_offer(suggestion, declared);
    }
    return false;
}

static bool fail_on_start(const StanProgram *program, const char *name, const char *field,
                          Error *error) {
    Suggestion suggestion = {.word = name};
    error_set(error, ERROR_DATA, "\"%s\" is not a parameter", name);
    if (declares(program->blocks[BLOCK_TRANSFORMED_PARAMETERS], name, NULL))
        error_append(error, " but a transformed one; give the parameters that it is made from");
    else if (!declares(program->blocks[BLOCK_PARAMETERS], name, &suggestion) && suggestion.best)
        error_append(error, "; did you mean \"%s\"?", suggestion.best);
    return error_at_field(error, "%s.%s", field, name);
}

bool model_check_init(const StanProgram *program, const DataSet *init, const char *field,
                      Error *error) {
    Statements block = program->blocks[BLOCK_PARAMETERS];
    size_t count = (size_t)block.count, i = 0;
    DataItem *parameters = calloc(count + 1, sizeof *parameters);
    if (!parameters)
        return out_of_memory(error);
    for (size_t p = 0; p < count; p++)
        parameters[p].name = block.items[p]->declaration.symbol->name;
    qsort(parameters, count, sizeof *parameters, by_name);
    while (i < init->count &&
           bsearch(&init->items[i], parameters, count, sizeof *parameters, by_name))
        i++;
    free(parameters);
    return i == init->count || fail_on_start(program, init->items[i].name, field, error);
}

typedef struct {
    const Model *model;
    const DataSet *init;
    const char *field;
    double *declared;
} InitBinding;

static void bind_init(Evaluator *ev, void *context) {
    const InitBinding *binding = context;
    const Model *model = binding->model;
    Binder binder = binder_new(ev, binding->init, binding->field);
    Statements block = model->program->blocks[BLOCK_PARAMETERS];
    for (size_t i = 0; i < model->layout.declared_dim; i++)
        binding->declared[i] = NAN;
    for (int i = 0; i < block.count; i++) {
        const DataItem *item = find_item(&binder, block.items[i]);
        if (!item)
            continue;
        Value value = model->shapes[i];
        read_item(&binder, block.items[i], item, &value, ev->arena);
        for (int k = 0; k < value.size; k++)
            if (!isfinite(value.cells[k].number))
                refuse(&binder, block.items[i], value_index_text(ev->arena, &value, k),
                       "must be finite");
        cells_to_flat(&value, binding->declared + model->layout.variables[i].first,
                      FIRST_INDEX_FASTEST);
    }
}

bool model_bind_init(const Model *model, const DataSet *init, const char *field, double *declared,
                     Error *error) {
    Budget budget = model_budget(&model->settings.limits);
    return model_check_init(model->program, init, field, error) &&
           run_plain(model->program, &model->settings.limits, &budget, bind_init,
                     &(InitBinding){model, init, field, declared}, error);
}
