/* The parser's token handling, and the program's blocks. */
#include "lang/parser.h"

#include "base/suggest.h"
#include "lang/habits.h"

#include <string.h>

void parser_advance(Parser *p) {
    p->previous_end = p->lexer.position;
    p->consumed = p->lexer.at;
    lexer_next(&p->lexer, &p->token);
}

bool parser_accept(Parser *p, TokenKind kind) {
    if (p->token.kind != kind)
        return false;
    parser_advance(p);
    return true;
}

static const char *describe_token(const Parser *p) {
    const Token *token = &p->token;
    if (token->kind == TOKEN_END)
        return "the end of the program";
    if (token->kind == TOKEN_STRING)
        return "a string";
    return arena_printf(p->front->scratch, "%s'%.*s'",
                        token->kind >= TOKEN_RESERVED ? "the reserved word " : "",
                        MIN(token->length, 64), token->start);
}

/* Another language's operator is two of Stan's, and parsing stops at the second or just after. */
static const char *advice_at_token(const Parser *p) {
    Arena *arena = p->front->scratch;
    if (p->token.word)
        return habit_advice(arena, HABIT_SYNTAX, p->token.word);
    const char *advice = "";
    for (int back = 1;
         back <= MIN(2, p->token.position.column - 1) && !*advice && p->consumed == p->token.start;
         back++)
        advice =
            habit_advice(arena, HABIT_SYNTAX, arena_printf(arena, "%.2s", p->token.start - back));
    return advice;
}

void parser_fail_expected(Parser *p, const char *what) {
    FAIL(p->front, p->token.kind == TOKEN_END ? p->previous_end : p->token.position,
         "expected %s, but found %s%s", what, describe_token(p), advice_at_token(p));
}

void parser_expect(Parser *p, TokenKind kind, const char *context) {
    if (parser_accept(p, kind))
        return;
    if (kind == TOKEN_CLOSE_PAREN && p->token.kind == TOKEN_ASSIGN)
        FAIL(p->front, p->token.position,
             "'=' cannot stand here: compare with '==', and give arguments without names");
    /* What is missing from the end of a line is shown there, not at the next line's start. */
    if (p->token.position.line > p->previous_end.line)
        p->token.position = p->previous_end;
    parser_fail_expected(p,
                         arena_printf(p->front->scratch, "'%s' %s", token_spelling(kind), context));
}

bool parser_at_word(const Parser *p, const char *word) {
    return p->token.word && strcmp(p->token.word, word) == 0;
}

const char *parser_new_name(Parser *p) {
    const char *name = p->token.word;
    if (!name)
        parser_fail_expected(p, "a name");
    if (p->token.kind != TOKEN_IDENTIFIER)
        FAIL(p->front, p->token.position, "'%s' is a reserved word, and cannot be a name", name);
    if (has_suffix(name, "__"))
        FAIL(p->front, p->token.position, "names that end in '__', like '%s', are reserved", name);
    parser_advance(p);
    return name;
}

void parser_push(Parser *p, void *node) {
    LIST_PUSH(p->front->scratch, p->pending, node);
}

void *parser_collect(Parser *p, size_t mark, int *count) {
    size_t n = p->pending.count - mark;
    p->pending.count = mark;
    *count = (int)n;
    return n ? arena_copy(p->front->arena, (void *)(p->pending.items + mark), n * sizeof(void *))
             : NULL;
}

void parser_refuse_left_out_type(Parser *p) {
    if (p->token.kind == TOKEN_COMPLEX)
        front_refuse_feature(p->front, p->token.position, "complex numbers");
    if (p->token.kind == TOKEN_TUPLE)
        front_refuse_feature(p->front, p->token.position, "tuples");
}

bool parser_at_arrow(const Parser *p) {
    return p->token.kind == TOKEN_LESS && p->token.start[1] == '-';
}

void parser_refuse_arrow(Parser *p, Position position) {
    FAIL(p->front, position, "assignment with '<-' was removed from Stan; write '='");
}

static _Noreturn void refuse_block_name(Parser *p, Position position, const char *written) {
    Suggestion near = {.word = written};
    for (int block = 0; block < BLOCK_COUNT; block++)
        suggestion_offer(&near, block_name((BlockKind)block));
    if (near.best)
        FAIL(p->front, position, "there is no '%s' block; did you mean '%s'?", written, near.best);
    FAIL(p->front, position,
         "expected a block (functions, data, transformed data, parameters, transformed "
         "parameters, model or generated quantities), but found '%s'",
         written);
}

static BlockKind parse_block_name(Parser *p) {
    Position position = p->token.position;
    const char *written = p->token.word;
    if (!written)
        parser_fail_expected(p, "the name of a block, such as 'model'");
    bool has_two_words = parser_at_word(p, "transformed") || parser_at_word(p, "generated");
    parser_advance(p);
    if (has_two_words && p->token.word) {
        written = arena_printf(p->front->scratch, "%s %s", written, p->token.word);
        parser_advance(p);
    }
    for (int block = 0; block < BLOCK_COUNT; block++)
        if (strcmp(written, block_name((BlockKind)block)) == 0)
            return (BlockKind)block;
    refuse_block_name(p, position, written);
}

static void parse_functions(Parser *p, StanProgram *program) {
    parser_expect(p, TOKEN_OPEN_BRACE, "to open the block");
    size_t mark = p->pending.count;
    while (!parser_accept(p, TOKEN_CLOSE_BRACE))
        parser_push(p, parse_function(p));
    program->functions = (UserFunction **)parser_collect(p, mark, &program->n_functions);
    p->n_slots = 0;
}

/* program: each block at most once, in the order of BlockKind */
StanProgram *parse_program(Front *front, const char *source) {
    StanProgram *program = ARENA_NEW(front->arena, StanProgram, 1);
    program->source = source;
    reserve_type_names(front);
    Parser parser = {.front = front, .lexer = lexer_start(front, source)}, *p = &parser;
    parser_advance(p);
    for (bool is_first = true; p->token.kind != TOKEN_END; is_first = false) {
        Position position = p->token.position;
        BlockKind block = parse_block_name(p);
        if (!is_first && block == p->block)
            FAIL(front, position, "there can be only one '%s' block", block_name(block));
        if (block < p->block)
            FAIL(front, position, "the '%s' block must come before the '%s' block",
                 block_name(block), block_name(p->block));
        p->block = block;
        if (block == BLOCK_FUNCTIONS)
            parse_functions(p, program);
        else
            program->blocks[block] = parse_braces(p, block != BLOCK_MODEL);
    }
    program->n_slots = p->n_slots;
    return program;
}

Expr *parse_query(Front *front, const char *source) {
    Parser parser = {
        .front = front, .lexer = lexer_start(front, source), .block = BLOCK_GENERATED_QUANTITIES};
    parser_advance(&parser);
    Expr *query = parse_expression(&parser);
    if (parser.token.kind != TOKEN_END)
        parser_fail_expected(&parser, "the end of the expression");
    return query;
}
