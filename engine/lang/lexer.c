#include "lang/lexer.h"

#include "lang/source.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char SPELLINGS[TOKEN_RESERVED][4] = {
    [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_CLOSE_BRACE] = "}",
    [TOKEN_OPEN_PAREN] = "(",
    [TOKEN_CLOSE_PAREN] = ")",
    [TOKEN_OPEN_BRACKET] = "[",
    [TOKEN_CLOSE_BRACKET] = "]",
    [TOKEN_COMMA] = ",",
    [TOKEN_SEMICOLON] = ";",
    [TOKEN_BAR] = "|",
    [TOKEN_QUESTION] = "?",
    [TOKEN_COLON] = ":",
    [TOKEN_TILDE] = "~",
    [TOKEN_BANG] = "!",
    [TOKEN_TRANSPOSE] = "'",
    [TOKEN_OR] = "||",
    [TOKEN_AND] = "&&",
    [TOKEN_EQUAL] = "==",
    [TOKEN_NOT_EQUAL] = "!=",
    [TOKEN_LESS] = "<",
    [TOKEN_LESS_EQUAL] = "<=",
    [TOKEN_GREATER] = ">",
    [TOKEN_GREATER_EQUAL] = ">=",
    [TOKEN_PLUS] = "+",
    [TOKEN_MINUS] = "-",
    [TOKEN_TIMES] = "*",
    [TOKEN_DIVIDE] = "/",
    [TOKEN_MODULO] = "%",
    [TOKEN_ELT_TIMES] = ".*",
    [TOKEN_ELT_DIVIDE] = "./",
    [TOKEN_LEFT_DIVIDE] = "\\",
    [TOKEN_INT_DIVIDE] = "%/%",
    [TOKEN_POWER] = "^",
    [TOKEN_ELT_POWER] = ".^",
    [TOKEN_ASSIGN] = "=",
    [TOKEN_PLUS_ASSIGN] = "+=",
    [TOKEN_MINUS_ASSIGN] = "-=",
    [TOKEN_TIMES_ASSIGN] = "*=",
    [TOKEN_DIVIDE_ASSIGN] = "/=",
    [TOKEN_ELT_TIMES_ASSIGN] = ".*=",
    [TOKEN_ELT_DIVIDE_ASSIGN] = "./=",
};

static const struct {
    const char *word;
    TokenKind kind;
} KEYWORDS[] = {
    {"complex", TOKEN_COMPLEX},
    {"complex_vector", TOKEN_COMPLEX},
    {"complex_row_vector", TOKEN_COMPLEX},
    {"complex_matrix", TOKEN_COMPLEX},
    {"tuple", TOKEN_TUPLE},
    {"array", TOKEN_ARRAY},
    {"void", TOKEN_VOID},
    {"data", TOKEN_DATA},
    {"if", TOKEN_IF},
    {"else", TOKEN_ELSE},
    {"while", TOKEN_WHILE},
    {"for", TOKEN_FOR},
    {"in", TOKEN_IN},
    {"break", TOKEN_BREAK},
    {"continue", TOKEN_CONTINUE},
    {"return", TOKEN_RETURN},
    {"print", TOKEN_PRINT},
    {"reject", TOKEN_REJECT},
    {"fatal_error", TOKEN_FATAL_ERROR},
    {"profile", TOKEN_PROFILE},
    {"target", TOKEN_TARGET},
    {"jacobian", TOKEN_JACOBIAN},
};

static const char *const RESERVED[] = {
    "functions", "transformed", "parameters", "model",      "generated", "quantities",
    "lower",     "upper",       "offset",     "multiplier", "repeat",    "until",
    "then",      "true",        "false",      "struct",     "typedef",   "export",
    "auto",      "extern",      "var",        "static"};

const char *token_spelling(TokenKind kind) {
    return SPELLINGS[kind];
}

void lexer_reserve(Front *front, const char *word, TokenKind kind) {
    front_name(front, word)->keyword = (int)kind;
}

Lexer lexer_start(Front *front, const char *source) {
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        lexer_reserve(front, KEYWORDS[i].word, KEYWORDS[i].kind);
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++)
        lexer_reserve(front, RESERVED[i], TOKEN_RESERVED);
    return (Lexer){front, source_start(source), {1, 1}};
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_word_part(char c) {
    return is_letter(c) || is_digit(c) || c == '_';
}

static void skip_ascii(Lexer *lexer, ptrdiff_t count) {
    lexer->at += count;
    lexer->position.column += (int)count;
}

static void skip_character(Lexer *lexer) {
    int code_point, bytes = source_line_break(lexer->at);
    if (bytes) {
        lexer->position = (Position){lexer->position.line + 1, 1};
    } else {
        bytes = source_character(lexer->at, &code_point);
        lexer->position.column++;
    }
    lexer->at += bytes;
}

static void skip_to(Lexer *lexer, const char *end) {
    while (lexer->at < end)
        skip_character(lexer);
}

static void skip_block_comment(Lexer *lexer) {
    const char *end = lexer->at + 2;
    for (; end[0] != '*' || end[1] != '/'; end++)
        if (!*end)
            FAIL(lexer->front, lexer->position, "this comment is never closed with '*/'");
    skip_to(lexer, end + 2);
}

static void skip_blanks(Lexer *lexer) {
    for (;;) {
        const char *at = lexer->at;
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            skip_character(lexer);
        else if (at[0] == '/' && at[1] == '/')
            skip_to(lexer, at + strcspn(at, "\r\n"));
        else if (at[0] == '/' && at[1] == '*')
            skip_block_comment(lexer);
        else
            return;
    }
}

static void read_word(Lexer *lexer, Token *token) {
    size_t length = 1;
    while (is_word_part(lexer->at[length]))
        length++;
    if (length > STAN_MAX_NAME_LENGTH)
        trap_throw(&lexer->front->trap, ERROR_LIMIT, token->position,
                   "this name is longer than the %d characters allowed", STAN_MAX_NAME_LENGTH);
    const Name *name = front_intern(lexer->front, lexer->at, length);
    token->kind = name->keyword ? (TokenKind)name->keyword : TOKEN_IDENTIFIER;
    token->word = name->text;
    skip_ascii(lexer, (ptrdiff_t)length);
}

/* [0-9]+ (_ [0-9]+)*, or nothing. */
static const char *past_digits(const char *at) {
    while (is_digit(*at))
        at += at[1] == '_' && is_digit(at[2]) ? 2 : 1;
    return at;
}

static double number_value(Arena *scratch, const char *start, const char *end) {
    ArenaMark mark = arena_mark(scratch);
    char *digits = ARENA_NEW(scratch, char, (size_t)(end - start) + 1);
    for (char *next = digits; start < end; start++)
        if (*start != '_')
            *next++ = *start;
    double value = strtod(digits, NULL);
    arena_release(scratch, mark);
    return value;
}

static void read_number(Lexer *lexer, Token *token) {
    const char *whole_end = past_digits(lexer->at);
    const char *end = *whole_end == '.' ? past_digits(whole_end + 1) : whole_end;
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (is_digit(*exponent))
            end = past_digits(exponent);
    }
    if (*end == 'i' && !is_word_part(end[1]))
        front_refuse_feature(lexer->front, token->position, "complex numbers");
    if (is_word_part(*end))
        FAIL(lexer->front, token->position,
             "this is neither a number, such as 12, 1_000 or 1.5e-3, nor a name, which starts with "
             "a letter; a product needs '*'");
    token->kind = end == whole_end ? TOKEN_INTEGER : TOKEN_REAL;
    token->number = number_value(lexer->front->scratch, lexer->at, end);
    if (token->kind == TOKEN_INTEGER && token->number > INT_MAX)
        FAIL(lexer->front, token->position,
             "an integer cannot be larger than %d; add '.0' to make it a real", INT_MAX);
    skip_ascii(lexer, end - lexer->at);
}

static void read_string(Lexer *lexer, Token *token) {
    const char *end = lexer->at + 1 + strcspn(lexer->at + 1, "\"\r\n");
    if (*end != '"')
        FAIL(lexer->front, token->position, "this string is not closed with '\"' on its line");
    token->kind = TOKEN_STRING;
    skip_to(lexer, end + 1);
}

/* Word processors and web pages put these in place of ASCII. */
static const char *plain_lookalike(int code_point) {
    if (code_point == 0xA0 || (code_point >= 0x2000 && code_point <= 0x200B) ||
        code_point == 0x202F || code_point == 0x3000 || code_point == 0xFEFF)
        return "; put a plain space in its place";
    if (code_point == 0x2212 || (code_point >= 0x2010 && code_point <= 0x2015))
        return "; put a plain - in its place";
    if (code_point >= 0x2018 && code_point <= 0x201F)
        return "; put a plain ' or \" in its place";
    if (code_point == 0x223C || code_point == 0x2DC)
        return "; put a plain ~ in its place";
    return "";
}

static _Noreturn void refuse_character(const Lexer *lexer) {
    Front *front = lexer->front;
    Position here = lexer->position;
    int c;
    source_character(lexer->at, &c);
    if (strncmp(lexer->at, "#include", 8) == 0)
        trap_throw(&front->trap, ERROR_UNSUPPORTED, here,
                   "#include is not supported; put the file's text in its place");
    if (c == '#')
        FAIL(front, here, "comments that start with '#' were removed from Stan; start with '//'");
    if (c == '_' || c == '.')
        FAIL(front, here, "unexpected '%c'; a name is a letter, then letters, digits and '_'", c);
    if (c > ' ' && c < 0x7F)
        FAIL(front, here, "unexpected character '%c'", c);
    if (c < 0)
        FAIL(front, here, "unexpected byte 0x%02X; save the program as UTF-8",
             (unsigned char)*lexer->at);
    FAIL(front, here, "character U+%04X may stand only in a comment or a string%s", (unsigned)c,
         plain_lookalike(c));
}

static void read_punctuation(Lexer *lexer, Token *token) {
    size_t longest = 0;
    for (int kind = TOKEN_OPEN_BRACE; kind < TOKEN_RESERVED; kind++) {
        const char *spelling = SPELLINGS[kind];
        if (*spelling != *lexer->at)
            continue;
        size_t length = strlen(spelling);
        if (length > longest && strncmp(spelling, lexer->at, length) == 0) {
            longest = length;
            token->kind = (TokenKind)kind;
        }
    }
    if (!longest)
        refuse_character(lexer);
    skip_ascii(lexer, (ptrdiff_t)longest);
}

void lexer_next(Lexer *lexer, Token *token) {
    skip_blanks(lexer);
    const char *at = lexer->at;
    *token = (Token){.kind = TOKEN_END, .position = lexer->position, .start = at};
    if (is_letter(*at))
        read_word(lexer, token);
    else if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        read_number(lexer, token);
    else if (*at == '"')
        read_string(lexer, token);
    else if (*at)
        read_punctuation(lexer, token);
    token->length = (int)(lexer->at - at);
}
