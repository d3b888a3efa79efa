/* Stan's tokens, read one at a time. */
#pragma once

#include "lang/front.h"

typedef enum {
    TOKEN_END,
    TOKEN_IDENTIFIER,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING,

    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
    TOKEN_OPEN_PAREN,
    TOKEN_CLOSE_PAREN,
    TOKEN_OPEN_BRACKET,
    TOKEN_CLOSE_BRACKET,
    TOKEN_COMMA,
    TOKEN_SEMICOLON,
    TOKEN_BAR,
    TOKEN_QUESTION,
    TOKEN_COLON,
    TOKEN_TILDE,
    TOKEN_BANG,
    TOKEN_TRANSPOSE,
    TOKEN_OR,
    TOKEN_AND,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER,
    TOKEN_GREATER_EQUAL,
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_TIMES,
    TOKEN_DIVIDE,
    TOKEN_MODULO,
    TOKEN_ELT_TIMES,
    TOKEN_ELT_DIVIDE,
    TOKEN_LEFT_DIVIDE,
    TOKEN_INT_DIVIDE,
    TOKEN_POWER,
    TOKEN_ELT_POWER,
    TOKEN_ASSIGN,
    TOKEN_PLUS_ASSIGN,
    TOKEN_MINUS_ASSIGN,
    TOKEN_TIMES_ASSIGN,
    TOKEN_DIVIDE_ASSIGN,
    TOKEN_ELT_TIMES_ASSIGN,
    TOKEN_ELT_DIVIDE_ASSIGN,

    TOKEN_RESERVED, /* a word with no token of its own; this and all below are keywords */
    TOKEN_TYPE,
    TOKEN_COMPLEX,
    TOKEN_TUPLE,
    TOKEN_ARRAY,
    TOKEN_VOID,
    TOKEN_DATA,
    TOKEN_IF,
    TOKEN_ELSE,
    TOKEN_WHILE,
    TOKEN_FOR,
    TOKEN_IN,
    TOKEN_BREAK,
    TOKEN_CONTINUE,
    TOKEN_RETURN,
    TOKEN_PRINT,
    TOKEN_REJECT,
    TOKEN_FATAL_ERROR,
    TOKEN_PROFILE,
    TOKEN_TARGET,
    TOKEN_JACOBIAN,
    TOKEN_KIND_COUNT
} TokenKind;

typedef struct {
    TokenKind kind;
    Position position;
    const char *start; /* in the source; a string includes its quotes */
    int length;
    const char *word; /* of an identifier or keyword */
    double number;
} Token;

/* May be copied, to look ahead. */
typedef struct {
    Front *front;
    const char *at;
    Position position;
} Lexer;

Lexer lexer_start(Front *, const char *source);
void lexer_reserve(Front *, const char *word, TokenKind);
void lexer_next(Lexer *, Token *);

/* Of punctuation. */
const char *token_spelling(TokenKind);
