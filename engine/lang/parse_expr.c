/* Expressions, by precedence climbing. */
#include "lang/parser.h"

typedef enum {
    BINDS_NOT,
    BINDS_CONDITIONAL,
    BINDS_OR,
    BINDS_AND,
    BINDS_EQUALITY,
    BINDS_ORDER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_LEFT_DIVISION,
    BINDS_POWER, /* prefix operators bind just less tightly than this */
} Binding;

static const struct {
    Binding binding;
    const char *function;
} INFIX[TOKEN_KIND_COUNT] = {
    [TOKEN_QUESTION] = {BINDS_CONDITIONAL, NULL},
    [TOKEN_OR] = {BINDS_OR, NULL},
    [TOKEN_AND] = {BINDS_AND, NULL},
    [TOKEN_EQUAL] = {BINDS_EQUALITY, "logical_eq"},
    [TOKEN_NOT_EQUAL] = {BINDS_EQUALITY, "logical_neq"},
    [TOKEN_LESS] = {BINDS_ORDER, "logical_lt"},
    [TOKEN_LESS_EQUAL] = {BINDS_ORDER, "logical_lte"},
    [TOKEN_GREATER] = {BINDS_ORDER, "logical_gt"},
    [TOKEN_GREATER_EQUAL] = {BINDS_ORDER, "logical_gte"},
    [TOKEN_PLUS] = {BINDS_SUM, "add"},
    [TOKEN_MINUS] = {BINDS_SUM, "subtract"},
    [TOKEN_TIMES] = {BINDS_PRODUCT, "multiply"},
    [TOKEN_DIVIDE] = {BINDS_PRODUCT, "divide"},
    [TOKEN_MODULO] = {BINDS_PRODUCT, "modulus"},
    [TOKEN_ELT_TIMES] = {BINDS_PRODUCT, "elt_multiply"},
    [TOKEN_ELT_DIVIDE] = {BINDS_PRODUCT, "elt_divide"},
    [TOKEN_LEFT_DIVIDE] = {BINDS_LEFT_DIVISION, "mdivide_left"},
    [TOKEN_INT_DIVIDE] = {BINDS_LEFT_DIVISION, "int_divide"},
    [TOKEN_POWER] = {BINDS_POWER, "pow"},
    [TOKEN_ELT_POWER] = {BINDS_POWER, "pow"},
};

static const char *const PREFIX[TOKEN_KIND_COUNT] = {
    [TOKEN_BANG] = "logical_negation", [TOKEN_MINUS] = "minus", [TOKEN_PLUS] = "plus"};

static Expr *parse_operators(Parser *, Binding loosest);

Expr *expr_new(Parser *p, ExprKind kind, Position position) {
    Expr *e = ARENA_NEW(p->front->arena, Expr, 1);
    e->kind = kind;
    e->position = position;
    return e;
}

/* With room for `n_args`, and the first of them set. */
static Expr *expr_on(Parser *p, ExprKind kind, Position position, int n_args, Expr *first) {
    Expr *e = expr_new(p, kind, position);
    e->n_args = n_args;
    e->args = ARENA_NEW(p->front->arena, Expr *, (size_t)n_args);
    e->args[0] = first;
    return e;
}

static Expr *expr_unary(Parser *p, TokenKind token, Position position, Expr *operand) {
    Expr *e = expr_on(p, EXPR_CALL, position, 1, operand);
    e->text = token == TOKEN_TRANSPOSE ? "transpose" : PREFIX[token];
    e->spelling = token_spelling(token);
    return e;
}

Expr *expr_binary(Parser *p, TokenKind token, Position position, Expr *left, Expr *right) {
    Expr *e = expr_on(p, EXPR_CALL, position, 2, left);
    if (token == TOKEN_AND || token == TOKEN_OR)
        e->kind = token == TOKEN_AND ? EXPR_AND : EXPR_OR;
    e->args[1] = right;
    e->text = INFIX[token].function;
    e->spelling = token_spelling(token);
    return e;
}

void parse_expressions(Parser *p, TokenKind close, const char *context) {
    if (p->token.kind != close) {
        do
            parser_push(p, parse_expression(p));
        while (parser_accept(p, TOKEN_COMMA));
    }
    parser_expect(p, close, context);
}

/* name | name(arguments) | name(first | arguments) */
static Expr *parse_name_or_call(Parser *p) {
    Expr *e = expr_new(p, EXPR_VARIABLE, p->token.position);
    e->text = p->token.word;
    parser_advance(p);
    if (!parser_accept(p, TOKEN_OPEN_PAREN))
        return e;
    e->kind = EXPR_CALL;
    size_t mark = p->pending.count;
    if (p->token.kind != TOKEN_CLOSE_PAREN) {
        parser_push(p, parse_expression(p));
        e->has_bar = parser_accept(p, TOKEN_BAR);
        if (e->has_bar && p->token.kind != TOKEN_CLOSE_PAREN)
            parser_push(p, parse_expression(p));
        while (parser_accept(p, TOKEN_COMMA))
            parser_push(p, parse_expression(p));
    }
    parser_expect(p, TOKEN_CLOSE_PAREN, "or ',' after an argument");
    e->args = (Expr **)parser_collect(p, mark, &e->n_args);
    return e;
}

/* {elements} | [elements] */
static Expr *parse_container(Parser *p) {
    bool is_array = p->token.kind == TOKEN_OPEN_BRACE;
    Expr *e = expr_new(p, is_array ? EXPR_ARRAY : EXPR_ROW, p->token.position);
    parser_advance(p);
    size_t mark = p->pending.count;
    parse_expressions(p, is_array ? TOKEN_CLOSE_BRACE : TOKEN_CLOSE_BRACKET,
                      "or ',' after an element");
    e->args = (Expr **)parser_collect(p, mark, &e->n_args);
    if (is_array && e->n_args == 0)
        FAIL(p->front, e->position,
             "'{}' needs at least one element; rep_array(0, 0) makes an empty array");
    return e;
}

static Expr *parse_primary(Parser *p) {
    Expr *e;
    switch (p->token.kind) {
    case TOKEN_IDENTIFIER:
        return parse_name_or_call(p);
    case TOKEN_INTEGER:
    case TOKEN_REAL:
        e = expr_new(p, EXPR_NUMBER, p->token.position);
        e->type.base = p->token.kind == TOKEN_INTEGER ? BASE_INT : BASE_REAL;
        e->number = p->token.number;
        parser_advance(p);
        return e;
    case TOKEN_OPEN_BRACE:
    case TOKEN_OPEN_BRACKET:
        return parse_container(p);
    case TOKEN_TARGET:
        e = expr_new(p, EXPR_TARGET, p->token.position);
        parser_advance(p);
        parser_expect(p, TOKEN_OPEN_PAREN, "after 'target', as in 'target()' or 'target += ...'");
        parser_expect(p, TOKEN_CLOSE_PAREN, "after 'target('");
        return e;
    case TOKEN_OPEN_PAREN:
        parser_advance(p);
        e = parse_expression(p);
        if (p->token.kind == TOKEN_COMMA)
            front_refuse_feature(p->front, p->token.position, "tuples");
        parser_expect(p, TOKEN_CLOSE_PAREN, "to close the parenthesis");
        return e;
    default:
        parser_fail_expected(p, "an expression");
    }
}

static Expr *parse_index_end(Parser *p) {
    TokenKind next = p->token.kind;
    bool is_absent = next == TOKEN_COLON || next == TOKEN_COMMA || next == TOKEN_CLOSE_BRACKET;
    return is_absent ? NULL : parse_expression(p);
}

/* [index, ...], where index: expression? (: expression?)? */
static Expr *parse_indexes(Parser *p, Expr *container) {
    Expr *e = expr_on(p, EXPR_INDEXED, container->position, 1, container);
    size_t mark = p->indexes.count;
    do {
        Expr *first = parse_index_end(p);
        bool has_colon = parser_accept(p, TOKEN_COLON);
        Expr *last = has_colon ? parse_index_end(p) : NULL;
        IndexKind kind = has_colon || !first ? INDEX_RANGE : INDEX_SINGLE;
        LIST_PUSH(p->front->scratch, p->indexes, (Index){kind, first, last});
    } while (parser_accept(p, TOKEN_COMMA));
    parser_expect(p, TOKEN_CLOSE_BRACKET, "or ',' after an index");
    size_t count = p->indexes.count - mark;
    e->n_indexes = (int)count;
    e->indexes = arena_copy(p->front->arena, p->indexes.items + mark, count * sizeof(Index));
    p->indexes.count = mark;
    return e;
}

static Expr *parse_operand(Parser *p) {
    TokenKind prefix = p->token.kind;
    Position position = p->token.position;
    if (PREFIX[prefix]) {
        parser_advance(p);
        return expr_unary(p, prefix, position, parse_operators(p, BINDS_POWER));
    }
    Expr *e = parse_primary(p);
    for (;;) {
        position = p->token.position;
        if (parser_accept(p, TOKEN_OPEN_BRACKET))
            e = parse_indexes(p, e);
        else if (parser_accept(p, TOKEN_TRANSPOSE))
            e = expr_unary(p, TOKEN_TRANSPOSE, position, e);
        else if (p->token.kind == TOKEN_REAL && *p->token.start == '.' && e->kind != EXPR_NUMBER)
            front_refuse_feature(p->front, position, "tuples");
        else
            return e;
    }
}

static Expr *parse_branches(Parser *p, Position position, Expr *condition) {
    Expr *e = expr_on(p, EXPR_CONDITIONAL, position, 3, condition);
    e->args[1] = parse_expression(p);
    parser_expect(p, TOKEN_COLON, "between the two values after '?'");
    e->args[2] = parse_expression(p);
    return e;
}

static Expr *parse_operators(Parser *p, Binding loosest) {
    front_descend(p->front, p->token.position);
    Expr *left = parse_operand(p);
    while (INFIX[p->token.kind].binding >= loosest) {
        TokenKind token = p->token.kind;
        Position position = p->token.position;
        Binding binding = INFIX[token].binding;
        if (!p->arrow.line && parser_at_arrow(p))
            p->arrow = position;
        parser_advance(p);
        if (token == TOKEN_QUESTION) {
            left = parse_branches(p, position, left);
        } else {
            Expr *right = parse_operators(p, binding == BINDS_POWER ? binding : binding + 1);
            left = expr_binary(p, token, position, left, right);
        }
    }
    front_ascend(p->front);
    return left;
}

Expr *parse_expression(Parser *p) {
    return parse_operators(p, BINDS_CONDITIONAL);
}

Expr *parse_bound(Parser *p) {
    return parse_operators(p, BINDS_SUM);
}
