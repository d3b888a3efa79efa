/* Statements. */
#include "lang/parser.h"

#include <string.h>

/* The operator within each compound assignment. */
static const TokenKind COMPOUND[TOKEN_KIND_COUNT] = {
    [TOKEN_PLUS_ASSIGN] = TOKEN_PLUS,           [TOKEN_MINUS_ASSIGN] = TOKEN_MINUS,
    [TOKEN_TIMES_ASSIGN] = TOKEN_TIMES,         [TOKEN_DIVIDE_ASSIGN] = TOKEN_DIVIDE,
    [TOKEN_ELT_TIMES_ASSIGN] = TOKEN_ELT_TIMES, [TOKEN_ELT_DIVIDE_ASSIGN] = TOKEN_ELT_DIVIDE,
};

static Stmt *parse_statement(Parser *);

Stmt *stmt_new(Parser *p, StmtKind kind, Position position) {
    Stmt *s = ARENA_NEW(p->front->arena, Stmt, 1);
    s->kind = kind;
    s->position = position;
    return s;
}

/* A statement that starts with the current token, which is consumed. */
static Stmt *begin(Parser *p, StmtKind kind) {
    Stmt *s = stmt_new(p, kind, p->token.position);
    parser_advance(p);
    return s;
}

static Stmt *finish(Parser *p, Stmt *s) {
    parser_expect(p, TOKEN_SEMICOLON, "after the statement");
    return s;
}

static TokenKind peek(const Parser *p) {
    Lexer ahead = p->lexer;
    Token token;
    lexer_next(&ahead, &token);
    return token.kind;
}

static Statements collect_statements(Parser *p, size_t mark) {
    Statements list;
    list.items = (Stmt **)parser_collect(p, mark, &list.count);
    return list;
}

static bool at_block_name(const Parser *p) {
    if (parser_at_word(p, "transformed") || parser_at_word(p, "generated"))
        return true;
    return (parser_at_word(p, "data") || parser_at_word(p, "parameters") ||
            parser_at_word(p, "model")) &&
           peek(p) == TOKEN_OPEN_BRACE;
}

Statements parse_braces(Parser *p, bool is_global) {
    Position open = p->token.position;
    parser_expect(p, TOKEN_OPEN_BRACE, "to open the block");
    size_t mark = p->pending.count;
    while (!parser_accept(p, TOKEN_CLOSE_BRACE)) {
        if (p->token.kind == TOKEN_END)
            FAIL(p->front, open, "this '{' is never closed with '}'");
        if (at_block_name(p))
            FAIL(p->front, p->token.position,
                 "a '}' is missing before this block: the '{' on line %d is still open", open.line);
        if (parser_at_type(p))
            parse_declaration(p, is_global);
        else if (!block_only_declares(p->block))
            parser_push(p, parse_statement(p));
        else if (!parser_accept(p, TOKEN_SEMICOLON))
            parser_refuse_type(p, "a declaration or '}' (this block cannot hold statements)");
    }
    return collect_statements(p, mark);
}

/* Of a branch or loop. A lone declaration gets a block of its own. */
static Stmt *parse_body(Parser *p) {
    if (!parser_at_type(p))
        return parse_statement(p);
    Stmt *s = stmt_new(p, STMT_BLOCK, p->token.position);
    size_t mark = p->pending.count;
    parse_declaration(p, false);
    s->block = collect_statements(p, mark);
    return s;
}

/* (if | while) (expression) body, and for `if` (else body)? */
static Stmt *parse_conditional(Parser *p, StmtKind kind) {
    Stmt *s = begin(p, kind);
    parser_expect(p, TOKEN_OPEN_PAREN, "before the condition");
    s->expr = parse_expression(p);
    parser_expect(p, TOKEN_CLOSE_PAREN, "after the condition");
    s->body = parse_body(p);
    if (kind == STMT_IF && parser_accept(p, TOKEN_ELSE))
        s->otherwise = parse_body(p);
    return s;
}

/* for (name in expression (: expression)?) body */
static Stmt *parse_for(Parser *p) {
    Stmt *s = begin(p, STMT_FOREACH);
    parser_expect(p, TOKEN_OPEN_PAREN, "after 'for'");
    if (parser_at_type(p))
        parser_fail_expected(p, "a name with no type, as in 'for (n in 1:N)'");
    Symbol *variable = parser_new_variable(p, (Type){.base = BASE_INT});
    variable->is_read_only = true;
    s->variable = variable;
    if (!parser_accept(p, TOKEN_IN))
        parser_fail_expected(p, "'in', as in 'for (n in 1:N)'");
    s->expr = parse_expression(p);
    if (parser_accept(p, TOKEN_COLON)) {
        s->kind = STMT_FOR;
        s->last = parse_expression(p);
    }
    parser_expect(p, TOKEN_CLOSE_PAREN, "after the loop's range");
    s->body = parse_body(p);
    return s;
}

static Expr *parse_printable(Parser *p) {
    if (p->token.kind != TOKEN_STRING)
        return parse_expression(p);
    Expr *e = expr_new(p, EXPR_STRING, p->token.position);
    size_t length = (size_t)p->token.length - 2;
    e->text = memcpy(ARENA_NEW(p->front->arena, char, length + 1), p->token.start + 1, length);
    parser_advance(p);
    return e;
}

/* (print | reject | fatal_error) (printable, ...) ; */
static Stmt *parse_message(Parser *p, StmtKind kind) {
    Stmt *s = begin(p, kind);
    parser_expect(p, TOKEN_OPEN_PAREN, "before the message");
    size_t mark = p->pending.count;
    do
        parser_push(p, parse_printable(p));
    while (parser_accept(p, TOKEN_COMMA));
    parser_expect(p, TOKEN_CLOSE_PAREN, "or ',' after a part of the message");
    s->args = (Expr **)parser_collect(p, mark, &s->n_args);
    return finish(p, s);
}

/* (profile(string))? {statements} */
static Stmt *parse_block(Parser *p) {
    Stmt *s = stmt_new(p, STMT_BLOCK, p->token.position);
    if (parser_accept(p, TOKEN_PROFILE)) {
        parser_expect(p, TOKEN_OPEN_PAREN, "after 'profile'");
        if (!parser_accept(p, TOKEN_STRING))
            parser_fail_expected(p, "the profile's name, in double quotes");
        parser_expect(p, TOKEN_CLOSE_PAREN, "after the profile's name");
    }
    s->block = parse_braces(p, false);
    return s;
}

/* (target | jacobian) += expression ; */
static Stmt *parse_increment(Parser *p, StmtKind kind) {
    Stmt *s = begin(p, kind);
    parser_expect(p, TOKEN_PLUS_ASSIGN,
                  kind == STMT_TARGET ? "after 'target'" : "after 'jacobian'");
    s->expr = parse_expression(p);
    return finish(p, s);
}

/* ~ name(arguments) (T[expression?, expression?])? */
static void parse_tilde(Parser *p, Expr *variate, Tilde *tilde) {
    Expr *density = tilde->density = expr_new(p, EXPR_CALL, p->token.position);
    density->text = p->token.word;
    if (!parser_accept(p, TOKEN_IDENTIFIER))
        parser_fail_expected(p, "the name of a distribution");
    parser_expect(p, TOKEN_OPEN_PAREN, "after the name of the distribution");
    size_t mark = p->pending.count;
    parser_push(p, variate);
    parse_expressions(p, TOKEN_CLOSE_PAREN, "or ',' after an argument");
    density->args = (Expr **)parser_collect(p, mark, &density->n_args);
    if (!parser_at_word(p, "T"))
        return;
    parser_advance(p);
    parser_expect(p, TOKEN_OPEN_BRACKET, "after 'T'");
    if (p->token.kind != TOKEN_COMMA)
        tilde->lower = parse_expression(p);
    parser_expect(p, TOKEN_COMMA, "in the truncation, as in 'T[0, ]'");
    if (p->token.kind != TOKEN_CLOSE_BRACKET)
        tilde->upper = parse_expression(p);
    parser_expect(p, TOKEN_CLOSE_BRACKET, "to close the truncation");
}

static void parse_assignment(Parser *p, Expr *target, Assignment *assignment) {
    TokenKind combine = COMPOUND[p->token.kind];
    Position position = p->token.position;
    parser_advance(p);
    assignment->target = target;
    assignment->value = parse_expression(p);
    if (combine)
        assignment->operation = expr_binary(p, combine, position, target, assignment->value);
}

/* An assignment, a distribution statement or a call. */
static Stmt *parse_expression_statement(Parser *p) {
    if (p->token.kind == TOKEN_IDENTIFIER && peek(p) == TOKEN_IDENTIFIER)
        parser_refuse_type(p, "a type or a statement");
    Stmt *s = stmt_new(p, STMT_CALL, p->token.position);
    p->arrow = (Position){0};
    Expr *first = parse_expression(p);
    if (parser_accept(p, TOKEN_TILDE)) {
        s->kind = STMT_TILDE;
        parse_tilde(p, first, &s->tilde);
    } else if (p->token.kind == TOKEN_ASSIGN || COMPOUND[p->token.kind]) {
        s->kind = STMT_ASSIGN;
        parse_assignment(p, first, &s->assignment);
    } else if (first->kind == EXPR_CALL && !first->spelling) {
        s->expr = first;
    } else if (p->arrow.line) {
        parser_refuse_arrow(p, p->arrow);
    } else {
        parser_fail_expected(p, "'=' or '~' to make a statement of this expression");
    }
    return finish(p, s);
}

static Stmt *parse_return(Parser *p) {
    Stmt *s = begin(p, STMT_RETURN);
    if (p->token.kind != TOKEN_SEMICOLON)
        s->expr = parse_expression(p);
    return finish(p, s);
}

static bool is_outside_expressions(TokenKind kind) {
    return kind == TOKEN_END || kind == TOKEN_SEMICOLON || kind == TOKEN_TILDE ||
           (kind >= TOKEN_ASSIGN && kind != TOKEN_TARGET);
}

/* Counts the braces in a run of them that open blocks. The rest open an array, as in
 * `{a, b} ~ normal(0, 1);`: they close with only expressions in them. */
static int count_block_braces(const Parser *p) {
    Lexer ahead = p->lexer;
    Token token = p->token;
    int depth = 0;
    for (; token.kind == TOKEN_OPEN_BRACE; lexer_next(&ahead, &token))
        depth++;
    int blocks = depth;
    for (TokenKind previous = TOKEN_OPEN_BRACE; blocks > 0; lexer_next(&ahead, &token)) {
        bool closes_empty = token.kind == TOKEN_CLOSE_BRACE && previous == TOKEN_OPEN_BRACE;
        if (is_outside_expressions(token.kind) || closes_empty)
            break;
        depth += (token.kind == TOKEN_OPEN_BRACE) - (token.kind == TOKEN_CLOSE_BRACE);
        blocks = MIN(blocks, depth);
        previous = token.kind;
    }
    return blocks;
}

/* The count is kept, so that a run of braces is scanned once. */
static Stmt *parse_block_or_array(Parser *p) {
    if (p->block_braces == 0)
        p->block_braces = count_block_braces(p);
    if (p->block_braces == 0)
        return parse_expression_statement(p);
    p->block_braces--;
    return parse_block(p);
}

static Stmt *parse_by_first_token(Parser *p) {
    switch (p->token.kind) {
    case TOKEN_SEMICOLON:
        return begin(p, STMT_BLOCK);
    case TOKEN_OPEN_BRACE:
        return parse_block_or_array(p);
    case TOKEN_PROFILE:
        return parse_block(p);
    case TOKEN_IF:
        return parse_conditional(p, STMT_IF);
    case TOKEN_WHILE:
        return parse_conditional(p, STMT_WHILE);
    case TOKEN_FOR:
        return parse_for(p);
    case TOKEN_BREAK:
        return finish(p, begin(p, STMT_BREAK));
    case TOKEN_CONTINUE:
        return finish(p, begin(p, STMT_CONTINUE));
    case TOKEN_RETURN:
        return parse_return(p);
    case TOKEN_PRINT:
        return parse_message(p, STMT_PRINT);
    case TOKEN_REJECT:
        return parse_message(p, STMT_REJECT);
    case TOKEN_FATAL_ERROR:
        return parse_message(p, STMT_FATAL_ERROR);
    case TOKEN_JACOBIAN:
        return parse_increment(p, STMT_JACOBIAN);
    case TOKEN_TARGET:
        return peek(p) == TOKEN_OPEN_PAREN ? parse_expression_statement(p)
                                           : parse_increment(p, STMT_TARGET);
    default:
        if (p->token.kind >= TOKEN_RESERVED || p->token.kind == TOKEN_CLOSE_BRACE)
            parser_fail_expected(p, "a statement");
        return parse_expression_statement(p);
    }
}

static Stmt *parse_statement(Parser *p) {
    front_descend(p->front, p->token.position);
    Stmt *s = parse_by_first_token(p);
    front_ascend(p->front);
    return s;
}
