/* Blocks, function definitions and scopes. */
#include "lang/checker.h"

void scope_declare(Checker *c, const Symbol *symbol) {
    Name *name = front_name(c->front, symbol->name);
    if (name->variable)
        FAIL(c->front, symbol->position, "'%s' is already declared, on line %d", symbol->name,
             name->variable->position.line);
    if (suffix_of(symbol->name) == SUFFIX_UNNORMALIZED)
        FAIL(c->front, symbol->position, "a variable's name cannot end in _lupdf or _lupmf");
    name->variable = symbol;
    name->declared_at = symbol->position;
    LIST_PUSH(c->front->scratch, c->scope, name);
}

void scope_leave(Checker *c, size_t mark) {
    while (c->scope.count > mark)
        c->scope.items[--c->scope.count]->variable = NULL;
}

static void check_probability_function(Checker *c, const UserFunction *f) {
    Suffix suffix = suffix_of(f->name);
    if (suffix == SUFFIX_UNNORMALIZED)
        FAIL(c->front, f->position,
             "define '%s' with _lpdf or _lpmf; it can then be called with _lupdf or _lupmf too",
             f->name);
    if (suffix >= SUFFIX_DENSITY && !type_equals(f->result, (Type){.base = BASE_REAL}))
        FAIL(c->front, f->position, "the probability function '%s' must return real", f->name);
    if (suffix != SUFFIX_DENSITY)
        return;
    if (f->n_parameters == 0)
        FAIL(c->front, f->position, "'%s' needs a first argument, for the variate", f->name);
    const Symbol *variate = &f->parameters[0];
    bool is_mass = has_suffix(f->name, "_lpmf");
    if (is_mass != (variate->type.base == BASE_INT))
        FAIL(c->front, variate->position,
             "the first argument of '%s' must hold %s, but is %s; for that, end the name in %s",
             f->name, is_mass ? "integers" : "reals", type_text(c, variate->type),
             is_mass ? "_lpdf" : "_lpmf");
}

static void check_function(Checker *c, const UserFunction *f) {
    c->function = f;
    c->suffix = suffix_of(f->name);
    for (int i = 0; i < f->n_parameters; i++)
        scope_declare(c, &f->parameters[i]);
    if (f->body && check_statement(c, f->body) != FLOW_LEAVES && f->result.base != BASE_VOID)
        FAIL(c->front, f->position, "'%s' must return %s, but can reach its end with no return",
             f->name, type_text(c, f->result));
    scope_leave(c, 0);
    c->function = NULL;
    c->suffix = SUFFIX_NONE;
}

static void require_definition(Checker *c, const UserFunction *declaration) {
    const Overloads *overloads = overloads_of(c->front, declaration->name);
    for (size_t i = overloads->n_builtin; i < overloads->all.count; i++)
        if (overloads->all.items[i].callee.user == declaration)
            FAIL(c->front, declaration->position, "'%s' is declared but never defined",
                 declaration->name);
}

/* Every function can call every other, whatever their order. */
static void check_functions(Checker *c, StanProgram *program) {
    int count = program->n_functions;
    for (int i = 0; i < count; i++) {
        check_probability_function(c, program->functions[i]);
        overloads_declare(c->front, program->functions[i]);
    }
    program->n_functions = 0;
    for (int i = 0; i < count; i++) {
        UserFunction *f = program->functions[i];
        check_function(c, f);
        if (f->body)
            program->functions[program->n_functions++] = f;
        else
            require_definition(c, f);
    }
}

void check_program(Front *front, StanProgram *program) {
    Checker checker = {.front = front}, *c = &checker;
    check_functions(c, program);
    for (int block = BLOCK_DATA; block < BLOCK_COUNT; block++) {
        c->block = (BlockKind)block;
        size_t mark = c->scope.count;
        for (int i = 0; i < program->blocks[block].count; i++)
            check_statement(c, program->blocks[block].items[i]);
        if (block == BLOCK_MODEL)
            scope_leave(c, mark);
    }
    if (program->query && !type_is_scalar(check_expr(c, program->query)))
        FAIL(front, program->query->position,
             "the expression must give one number, but gives %s; pick an element, or sum them",
             type_text(c, program->query->type));
}
