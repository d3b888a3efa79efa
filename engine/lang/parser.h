/* Recursive descent over Stan's grammar. It leaves names, types and callees to the checker. */
#pragma once

#include "lang/lexer.h"

/* `functions` still holds forward declarations, which have no body. */
StanProgram *parse_program(Front *, const char *source);

/* A lone expression, after a program. */
Expr *parse_query(Front *, const char *source);

/* The rest is shared by the parser's own files. */

typedef struct {
    Front *front;
    Lexer lexer;
    Token token;           /* the next one to consume */
    Position previous_end; /* just after the last one consumed */
    const char *consumed;  /* the same place in the source */
    Position arrow;        /* of the statement's first "<-", the old assignment */
    int block_braces;      /* how many of the next tokens are known to open blocks */
    BlockKind block;
    int n_slots;          /* so far, in this function or outside all functions */
    LIST(void *) pending; /* a stack of the lists that are being read */
    LIST(Index) indexes;  /* likewise */
} Parser;

static inline bool block_only_declares(BlockKind block) {
    return block == BLOCK_DATA || block == BLOCK_PARAMETERS;
}

void parser_advance(Parser *);
bool parser_accept(Parser *, TokenKind);
/* `context` completes "expected ';' ...". */
void parser_expect(Parser *, TokenKind, const char *context);
_Noreturn void parser_fail_expected(Parser *, const char *what);
bool parser_at_word(const Parser *, const char *word);
/* Consumes the name of a new variable or function. */
const char *parser_new_name(Parser *);
void parser_push(Parser *, void *node);
/* Moves the nodes pushed since `pending.count` was `mark` into the program. */
void *parser_collect(Parser *, size_t mark, int *count);
/* Fails at a type that is left out. */
void parser_refuse_left_out_type(Parser *);
bool parser_at_arrow(const Parser *);
_Noreturn void parser_refuse_arrow(Parser *, Position);

Expr *expr_new(Parser *, ExprKind, Position);
Expr *expr_binary(Parser *, TokenKind, Position, Expr *left, Expr *right);
Expr *parse_expression(Parser *);
/* Arithmetic only, so that '>' can close the constraint. */
Expr *parse_bound(Parser *);
/* Pushes each of `expression, ...`, of which there may be none, and consumes `close`. */
void parse_expressions(Parser *, TokenKind close, const char *context);

void reserve_type_names(Front *);
bool parser_at_type(const Parser *);
/* Fails at a token that is not a type. */
_Noreturn void parser_refuse_type(Parser *, const char *expected);
Symbol *parser_new_variable(Parser *, Type);
/* Pushes a statement for each variable. */
void parse_declaration(Parser *, bool is_global);
UserFunction *parse_function(Parser *);

Stmt *stmt_new(Parser *, StmtKind, Position);
/* The braces of a block and all between them. */
Statements parse_braces(Parser *, bool is_global);
