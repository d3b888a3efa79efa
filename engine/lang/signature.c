/* Signatures to and from text. */
#include "lang/signature.h"

#include <ctype.h>
#include <string.h>

enum { MOST_ARGUMENTS = 16 };

static const struct {
    const char *word;
    PatternKind kind;
    BaseType base;
} WORDS[] = {
    {"real", PATTERN_EXACT, BASE_REAL},        {"int", PATTERN_EXACT, BASE_INT},
    {"vector", PATTERN_EXACT, BASE_VECTOR},    {"row_vector", PATTERN_EXACT, BASE_ROW_VECTOR},
    {"matrix", PATTERN_EXACT, BASE_MATRIX},    {"void", PATTERN_EXACT, BASE_VOID},
    {"reals", PATTERN_REALS, BASE_REAL},       {"ints", PATTERN_INTS, BASE_INT},
    {"vectors", PATTERN_VECTORS, BASE_VECTOR}, {"T", PATTERN_GENERIC, BASE_VOID},
    {"any", PATTERN_ANY, BASE_VOID},
};

typedef struct {
    Arena *arena;
    const Function *row;
    const char *at;
} Reader;

static _Noreturn void malformed(const Reader *r) {
    trap_throw(r->arena->budget->trap, ERROR_INTERNAL, (Position){0},
               "the library's signatures for %s are malformed at \"%.40s\"", r->row->name, r->at);
}

static bool take(Reader *r, const char *text) {
    while (*r->at == ' ')
        r->at++;
    const char *end = r->at;
    while (*text && *text == *end)
        text++, end++;
    if (*text || (isalpha((unsigned char)end[-1]) && isalpha((unsigned char)*end)))
        return false;
    r->at = end;
    return true;
}

static void require(Reader *r, const char *text) {
    if (!take(r, text))
        malformed(r);
}

static Pattern read_pattern(Reader *r) {
    bool is_data = take(r, "data");
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (!take(r, WORDS[i].word))
            continue;
        Pattern pattern = {WORDS[i].kind, {.base = WORDS[i].base}, is_data};
        if (pattern.kind < PATTERN_REALS && take(r, "[")) {
            do
                pattern.type.array_rank++;
            while (take(r, ","));
            require(r, "]");
        }
        return pattern;
    }
    malformed(r);
}

static Signature read_signature(Reader *r) {
    Signature signature = {.is_each = take(r, "each")};
    signature.is_arrayed = take(r, "arrayed");
    signature.result = read_pattern(r);
    require(r, "(");
    if (take(r, ")"))
        return signature;
    if (take(r, "function")) {
        require(r, "<");
        Signature callback = read_signature(r);
        signature.callback = arena_copy(r->arena, &callback, sizeof callback);
        require(r, ">");
        require(r, ",");
    }
    Pattern args[MOST_ARGUMENTS];
    do {
        if (signature.n_args == MOST_ARGUMENTS)
            malformed(r);
        signature.is_variadic = take(r, "...");
        if (!signature.is_variadic)
            args[signature.n_args++] = read_pattern(r);
    } while (!signature.is_variadic && take(r, ","));
    require(r, ")");
    signature.args = arena_copy(r->arena, args, (size_t)signature.n_args * sizeof *args);
    return signature;
}

Signatures signatures_parse(Arena *arena, const Function *row) {
    size_t count = 1;
    for (const char *c = row->signatures; *c; c++)
        count += *c == ';';
    Signature *items = ARENA_NEW(arena, Signature, count);
    Reader reader = {arena, row, row->signatures};
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            require(&reader, ";");
        items[i] = read_signature(&reader);
    }
    if (*reader.at)
        malformed(&reader);
    return (Signatures){items, count};
}

static const char *pattern_text(Arena *arena, Pattern pattern) {
    static const char commas[MAX_RANK] = ",,,,,,,,,,,,,,,";
    size_t i = 0;
    while (WORDS[i].kind != pattern.kind || WORDS[i].base != pattern.type.base)
        i++;
    const char *data = pattern.is_data ? "data " : "";
    if (pattern.type.array_rank == 0)
        return arena_printf(arena, "%s%s", data, WORDS[i].word);
    return arena_printf(arena, "%sarray[%.*s] %s", data, pattern.type.array_rank - 1, commas,
                        WORDS[i].word);
}

const char *signature_text(Arena *arena, const char *name, const Signature *signature) {
    enum { MOST_SHOWN = 24 };
    const char *list =
        signature->callback ? signature_text(arena, "function", signature->callback) : "";
    for (int i = 0; i < MIN(signature->n_args, MOST_SHOWN); i++)
        list = arena_printf(arena, "%s%s%s", list, *list ? ", " : "",
                            pattern_text(arena, signature->args[i]));
    return arena_printf(arena, "%s(%s%s) => %s%s", name, list,
                        signature->is_variadic || signature->n_args > MOST_SHOWN ? ", ..." : "",
                        pattern_text(arena, signature->result),
                        signature->is_each      ? ", also cell by cell"
                        : signature->is_arrayed ? ", also over arrays"
                                                : "");
}
