/* Types, and the declarations of variables and functions. */
#include "lang/parser.h"

#include "base/suggest.h"

#include <string.h>

typedef struct {
    const char *name;
    BaseType base;
    ConstraintKind constraint;
    int least_sizes, most_sizes; /* a matrix with one size is square */
} TypeName;

static const TypeName TYPES[] = {
    {"int", BASE_INT, CONSTRAINT_NONE, 0, 0},
    {"real", BASE_REAL, CONSTRAINT_NONE, 0, 0},
    {"vector", BASE_VECTOR, CONSTRAINT_NONE, 1, 1},
    {"row_vector", BASE_ROW_VECTOR, CONSTRAINT_NONE, 1, 1},
    {"matrix", BASE_MATRIX, CONSTRAINT_NONE, 2, 2},
    {"simplex", BASE_VECTOR, CONSTRAINT_SIMPLEX, 1, 1},
    {"unit_vector", BASE_VECTOR, CONSTRAINT_UNIT_VECTOR, 1, 1},
    {"sum_to_zero_vector", BASE_VECTOR, CONSTRAINT_SUM_TO_ZERO_VECTOR, 1, 1},
    {"ordered", BASE_VECTOR, CONSTRAINT_ORDERED, 1, 1},
    {"positive_ordered", BASE_VECTOR, CONSTRAINT_POSITIVE_ORDERED, 1, 1},
    {"sum_to_zero_matrix", BASE_MATRIX, CONSTRAINT_SUM_TO_ZERO_MATRIX, 2, 2},
    {"column_stochastic_matrix", BASE_MATRIX, CONSTRAINT_COLUMN_STOCHASTIC_MATRIX, 2, 2},
    {"row_stochastic_matrix", BASE_MATRIX, CONSTRAINT_ROW_STOCHASTIC_MATRIX, 2, 2},
    {"cholesky_factor_corr", BASE_MATRIX, CONSTRAINT_CHOLESKY_FACTOR_CORR, 1, 1},
    {"cholesky_factor_cov", BASE_MATRIX, CONSTRAINT_CHOLESKY_FACTOR_COV, 1, 2},
    {"corr_matrix", BASE_MATRIX, CONSTRAINT_CORR_MATRIX, 1, 1},
    {"cov_matrix", BASE_MATRIX, CONSTRAINT_COV_MATRIX, 1, 1},
};

void reserve_type_names(Front *front) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        lexer_reserve(front, TYPES[i].name, TOKEN_TYPE);
}

bool parser_at_type(const Parser *p) {
    return p->token.kind >= TOKEN_TYPE && p->token.kind <= TOKEN_ARRAY;
}

void parser_refuse_type(Parser *p, const char *expected) {
    Suggestion near = {.word = p->token.word};
    for (size_t i = 0; p->token.kind == TOKEN_IDENTIFIER && i < COUNT_OF(TYPES); i++)
        suggestion_offer(&near, TYPES[i].name);
    if (near.best)
        FAIL(p->front, p->token.position, "'%s' is not a type; did you mean '%s'?", near.word,
             near.best);
    parser_fail_expected(p, expected);
}

static const TypeName *parse_type_name(Parser *p) {
    parser_refuse_left_out_type(p);
    if (p->token.kind == TOKEN_ARRAY)
        FAIL(p->front, p->token.position,
             "an array of arrays is written with one 'array', as in 'array[M, N] real'");
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (parser_at_word(p, TYPES[i].name)) {
            parser_advance(p);
            return &TYPES[i];
        }
    }
    parser_refuse_type(p, "a type, such as 'real' or 'vector'");
}

static const char *plain_name(Parser *p, const TypeName *type) {
    return type_name(p->front->scratch, (Type){.base = type->base});
}

/* That part of the source, if it is fit to stand in a message. */
static const char *quote(Parser *p, const char *start, const char *end) {
    enum { LONGEST_QUOTE = 100 };
    for (const char *c = start; c < end; c++)
        if (*c < ' ' || *c > '~' || c - start > LONGEST_QUOTE)
            return "...";
    return arena_printf(p->front->scratch, "%.*s", (int)(end - start), start);
}

static Expr **constraint_part(const Parser *p, Declaration *d) {
    if (parser_at_word(p, "lower"))
        return &d->lower;
    if (parser_at_word(p, "upper"))
        return &d->upper;
    if (parser_at_word(p, "offset"))
        return &d->offset;
    return parser_at_word(p, "multiplier") ? &d->multiplier : NULL;
}

/* <lower = e, upper = e> | <offset = e, multiplier = e>, in either order or with one part */
static void parse_bounds(Parser *p, const TypeName *type, Declaration *d) {
    Position start = p->token.position;
    if (type->constraint != CONSTRAINT_NONE)
        FAIL(p->front, start, "'%s' cannot have bounds, an offset or a multiplier", type->name);
    parser_advance(p);
    do {
        Expr **part = constraint_part(p, d);
        if (!part)
            parser_fail_expected(p, "'lower', 'upper', 'offset' or 'multiplier'");
        if (*part)
            FAIL(p->front, p->token.position, "'%s' is given twice", p->token.word);
        parser_advance(p);
        parser_expect(p, TOKEN_ASSIGN, "before the constraint's value");
        *part = parse_bound(p);
    } while (parser_accept(p, TOKEN_COMMA));
    parser_expect(p, TOKEN_GREATER, "to close the constraint");
    if ((d->offset || d->multiplier) && (d->lower || d->upper))
        FAIL(p->front, start, "a variable can have bounds or an offset and multiplier, not both");
    if ((d->offset || d->multiplier) && type->base == BASE_INT)
        FAIL(p->front, start, "an int cannot have an offset or a multiplier");
}

/* Pushes each of [size, ...], and counts them. */
static int parse_sizes(Parser *p, const char *owner) {
    size_t mark = p->pending.count;
    if (!parser_accept(p, TOKEN_OPEN_BRACKET))
        parser_fail_expected(p,
                             arena_printf(p->front->scratch, "'[' and the size of the %s", owner));
    if (p->token.kind == TOKEN_CLOSE_BRACKET || p->token.kind == TOKEN_COMMA)
        parser_fail_expected(p, "a size");
    parse_expressions(p, TOKEN_CLOSE_BRACKET, "or ',' after a size");
    return (int)(p->pending.count - mark);
}

static void parse_element_sizes(Parser *p, const TypeName *type) {
    Position position = p->token.position;
    int count = parse_sizes(p, type->name);
    if (count < type->least_sizes || count > type->most_sizes) {
        const char *wanted = type->least_sizes == 2 ? "two sizes" : "one size";
        FAIL(p->front, position, "'%s' takes %s%s, but has %d", type->name, wanted,
             type->most_sizes > type->least_sizes ? " or two" : "", count);
    }
    if (type->base == BASE_MATRIX && count == 1) {
        void *size = p->pending.items[p->pending.count - 1];
        parser_push(p, size);
    }
}

/* (array[sizes])? name bounds? [sizes]? */
static Type parse_sized_type(Parser *p, bool is_global, Declaration *d) {
    Position start = p->token.position;
    size_t mark = p->pending.count;
    int array_rank = parser_accept(p, TOKEN_ARRAY) ? parse_sizes(p, "array") : 0;
    Position position = p->token.position;
    const TypeName *type = parse_type_name(p);
    bool has_bounds = p->token.kind == TOKEN_LESS;
    if (!is_global && (has_bounds || type->constraint != CONSTRAINT_NONE))
        FAIL(p->front, position,
             "a local variable, or one in the model block, cannot have a constraint; declare it "
             "as a plain '%s'",
             plain_name(p, type));
    if (has_bounds)
        parse_bounds(p, type, d);
    if (type->most_sizes > 0)
        parse_element_sizes(p, type);
    else if (p->token.kind == TOKEN_OPEN_BRACKET)
        FAIL(p->front, p->token.position, "'%s' has no size; an array is written 'array[N] %s'",
             type->name, type->name);
    if (p->token.kind == TOKEN_LESS && type->constraint == CONSTRAINT_NONE && type->most_sizes > 0)
        FAIL(p->front, p->token.position, "bounds come before sizes, as in 'vector<lower=0>[N]'");
    int rank;
    d->constraint = type->constraint;
    d->sizes = (Expr **)parser_collect(p, mark, &rank);
    return front_type(p->front, start, type->base, array_rank);
}

static _Noreturn void refuse_postfix_array(Parser *p, const char *type, const char *name) {
    Position position = p->token.position;
    const char *start = p->token.start;
    parse_sizes(p, "array");
    if (strncmp(type, "array", 5) == 0)
        FAIL(p->front, position, "all of an array's sizes go in the brackets after 'array'");
    FAIL(p->front, position,
         "sizes after a variable's name were removed from Stan; write "
         "'array%s %s %s'",
         quote(p, start, p->consumed), type, name);
}

static Symbol read_variable(Parser *p, Type type) {
    Position position = p->token.position;
    const char *name = parser_new_name(p);
    return (Symbol){
        .name = name, .type = type, .block = p->block, .slot = p->n_slots++, .position = position};
}

Symbol *parser_new_variable(Parser *p, Type type) {
    Symbol symbol = read_variable(p, type);
    return arena_copy(p->front->arena, &symbol, sizeof symbol);
}

/* type name (= expression)? (, name (= expression)?)* ; */
void parse_declaration(Parser *p, bool is_global) {
    const char *type_start = p->token.start;
    Declaration shared = {0};
    Type type = parse_sized_type(p, is_global, &shared);
    const char *type_end = p->consumed;
    do {
        Symbol *symbol = parser_new_variable(p, type);
        symbol->is_global = is_global;
        if (p->token.kind == TOKEN_OPEN_BRACKET)
            refuse_postfix_array(p, quote(p, type_start, type_end), symbol->name);
        if (parser_at_arrow(p))
            parser_refuse_arrow(p, p->token.position);
        if (p->token.kind == TOKEN_OPEN_PAREN)
            FAIL(p->front, symbol->position,
                 "a function can be defined only at the top of the 'functions' block");
        Stmt *s = stmt_new(p, STMT_DECLARE, symbol->position);
        s->declaration = shared;
        s->declaration.symbol = symbol;
        if (p->token.kind == TOKEN_ASSIGN && block_only_declares(p->block))
            FAIL(p->front, p->token.position,
                 "a variable of the '%s' block cannot be given a value; use 'transformed %s'",
                 block_name(p->block), block_name(p->block));
        if (parser_accept(p, TOKEN_ASSIGN))
            s->declaration.value = parse_expression(p);
        parser_push(p, s);
    } while (parser_accept(p, TOKEN_COMMA));
    parser_expect(p, TOKEN_SEMICOLON, "after the declaration");
}

/* [,,] */
static int parse_unsized_dims(Parser *p) {
    parser_expect(p, TOKEN_OPEN_BRACKET, "after 'array'");
    int rank = 1;
    while (parser_accept(p, TOKEN_COMMA))
        rank++;
    parser_expect(p, TOKEN_CLOSE_BRACKET, "(a function's types have no sizes)");
    return rank;
}

static Type parse_unsized_type(Parser *p) {
    int array_rank = parser_accept(p, TOKEN_ARRAY) ? parse_unsized_dims(p) : 0;
    Position position = p->token.position;
    const TypeName *type = parse_type_name(p);
    if (type->constraint != CONSTRAINT_NONE || p->token.kind == TOKEN_LESS)
        FAIL(p->front, position, "a function's types have no constraints; write a plain '%s'",
             plain_name(p, type));
    if (p->token.kind == TOKEN_OPEN_BRACKET) {
        const char *start = p->token.start;
        parse_unsized_dims(p);
        FAIL(p->front, position, "brackets after a type were removed from Stan; write 'array%s %s'",
             quote(p, start, p->consumed), type->name);
    }
    return front_type(p->front, position, type->base, array_rank);
}

static void parse_parameters(Parser *p, UserFunction *function) {
    LIST(Symbol) parameters = {0};
    do {
        bool is_data = parser_accept(p, TOKEN_DATA);
        Symbol parameter = read_variable(p, parse_unsized_type(p));
        parameter.is_data = is_data;
        parameter.is_read_only = true;
        LIST_PUSH(p->front->scratch, parameters, parameter);
    } while (parser_accept(p, TOKEN_COMMA));
    function->n_parameters = (int)parameters.count;
    function->parameters =
        arena_copy(p->front->arena, parameters.items, parameters.count * sizeof(Symbol));
    arena_resize(p->front->scratch, parameters.items, 0, sizeof(Symbol));
}

/* (void | type) name(data? type name, ...) (; | {statements}) */
UserFunction *parse_function(Parser *p) {
    UserFunction *function = ARENA_NEW(p->front->arena, UserFunction, 1);
    if (!parser_at_type(p) && p->token.kind != TOKEN_VOID)
        parser_refuse_type(p, "a function's return type, or '}' to close the block");
    if (!parser_accept(p, TOKEN_VOID))
        function->result = parse_unsized_type(p);
    function->position = p->token.position;
    function->name = parser_new_name(p);
    p->n_slots = 0;
    parser_expect(p, TOKEN_OPEN_PAREN, "after the function's name");
    if (p->token.kind != TOKEN_CLOSE_PAREN)
        parse_parameters(p, function);
    parser_expect(p, TOKEN_CLOSE_PAREN, "or ',' after an argument");
    if (!parser_accept(p, TOKEN_SEMICOLON)) {
        function->body = stmt_new(p, STMT_BLOCK, p->token.position);
        function->body->block = parse_braces(p, false);
    }
    function->n_slots = p->n_slots;
    return function;
}
