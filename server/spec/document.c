#include "spec/document.h"

#include "spec/scan.h"
#include "util/names.h"
#include "util/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* cJSON's hooks are process-wide; they use this arena on a thread that is inside parse(). Each
 * parse also writes a global for cJSON_GetErrorPtr, which therefore must not be used. */
static _Thread_local Arena *tree_arena;
static _Thread_local bool tree_ran_out;

static void *allocate(size_t bytes) {
    if (!tree_arena)
        return malloc(bytes);
    void *memory = arena_alloc(tree_arena, bytes, 1);
    tree_ran_out |= !memory;
    return memory;
}

static void release(void *memory) {
    if (!tree_arena)
        free(memory);
}

static void install_hooks(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

/* The offset just after the last character before `offset` that is no space. */
static size_t after_previous(const char *text, size_t offset) {
    while (offset > 0 && isspace((unsigned char)text[offset - 1]))
        offset--;
    return offset;
}

static _Noreturn void fail_at_syntax(const Scan *scan, size_t offset) {
    const char *text = scan->original;
    /* Where a key should follow a comma, cJSON reports the place one further on. */
    size_t before = offset > 0 ? after_previous(text, offset - 1) : 0;
    if (before > 0 && text[before - 1] == ',' && text[offset - 1] == '}')
        scan_fail(scan, before - 1, "a comma before '}'");
    before = after_previous(text, offset);
    if (offset >= scan->length)
        scan_fail(scan, offset, before ? "the text ends too early" : "the text is empty");
    if (before > 0 && text[before - 1] == ',' && text[offset] == ']')
        scan_fail(scan, before - 1, "a comma before ']'");
    if (text[offset] == '\\')
        scan_fail(scan, offset, "half of a surrogate pair");
    scan_fail(scan, offset, "unexpected '%c'; look for a missing comma, colon, quote or bracket",
              text[offset]);
}

static cJSON *parse(const Scan *scan) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    Budget *budget = scan->arena->budget;
    Trap *trap = budget->trap;
    const char *end = scan->text;
    budget->trap = NULL;
    tree_arena = scan->arena;
    tree_ran_out = false;
    cJSON *root = cJSON_ParseWithLengthOpts(scan->text, scan->length + 1, &end, true);
    tree_arena = NULL;
    budget->trap = trap;
    if (tree_ran_out)
        trap_throw(trap, ERROR_TOO_LARGE, (Position){0}, "out of memory");
    if (!root)
        fail_at_syntax(scan, (size_t)(end - scan->text));
    return root;
}

/* A walk in the order of the text, which hands each mark what was lifted from there. */
typedef struct {
    const Scan *scan;
    size_t next_lift, next_value;
    LIST(const char *) keys;
} Walk;

typedef struct Path {
    const struct Path *parent;
    const char *key; /* or else `index` */
    size_t index;
} Path;

static const char *spell_path(Arena *arena, const Path *path) {
    if (!path->parent)
        return path->key;
    const char *parent = spell_path(arena, path->parent);
    return path->key ? arena_printf(arena, "%.100s%s%.100s", parent, *parent ? "." : "", path->key)
                     : arena_printf(arena, "%s[%zu]", parent, path->index);
}

static void check_keys(Walk *walk, const cJSON *object, const Path *path) {
    Arena *arena = walk->scan->arena;
    Trap *trap = arena->budget->trap;
    walk->keys.count = 0;
    for (const cJSON *member = object->child; member; member = member->next) {
        if (strcmp(member->string, SCAN_MARK) == 0)
            trap_throw(trap, ERROR_MALFORMED, (Position){0},
                       "malformed JSON: a key is not a string in \"quotes\"");
        LIST_PUSH(arena, walk->keys, member->string);
    }
    qsort(walk->keys.items, walk->keys.count, sizeof *walk->keys.items, names_compare);
    for (size_t i = 1; i < walk->keys.count; i++) {
        if (strcmp(walk->keys.items[i - 1], walk->keys.items[i]) != 0)
            continue;
        const char *field = spell_path(arena, &(Path){path, walk->keys.items[i], 0});
        error_set(trap->error, ERROR_MALFORMED, "duplicate key: '%s' is given twice", field);
        error_at_field(trap->error, "%s", field);
        trap_rethrow(trap);
    }
}

static void restore_lift(Walk *walk, cJSON *node) {
    Lift lift = walk->scan->lifts.items[walk->next_lift++];
    double *values = walk->scan->values.items + walk->next_value;
    walk->next_value += lift.count;
    node->type = lift.is_array ? cJSON_Raw : cJSON_Number;
    node->valuestring = lift.is_array ? (char *)values : NULL;
    node->valueint = lift.n_rows;
    node->valuedouble = lift.is_array ? (double)lift.count : values[0];
}

static void visit(Walk *walk, cJSON *node, const Path *path) {
    if (cJSON_IsString(node) && strcmp(node->valuestring, SCAN_MARK) == 0)
        restore_lift(walk, node);
    else if (cJSON_IsObject(node) && node->child)
        check_keys(walk, node, path);
    size_t index = 0;
    for (cJSON *child = node->child; child; child = child->next)
        visit(walk, child, &(Path){path, child->string, ++index});
}

static cJSON *read_trapped(Scan *scan, const char *field) {
    if (setjmp(scan->arena->budget->trap->jump))
        return NULL;
    scan->text = arena_resize(scan->arena, NULL, scan->length + 1, 1);
    memcpy(scan->text, scan->original, scan->length);
    scan->text[scan->length] = '\0';
    scan_run(scan);
    cJSON *root = parse(scan);
    arena_resize(scan->arena, scan->text, 0, 1);
    visit(&(Walk){.scan = scan}, root, &(Path){.key = field});
    return root;
}

const cJSON *document_read(Arena *arena, const char *text, size_t length, const char *field,
                           DocumentLimits limits, Error *error) {
    size_t byte_order_mark = utf8_mark(text, length);
    Scan scan = {.arena = arena,
                 .original = text + byte_order_mark,
                 .length = length - byte_order_mark,
                 .nesting = limits.nesting};
    Trap trap = {.error = error};
    Budget budget = {.limit = limits.memory, .trap = &trap}, *callers_budget = arena->budget;
    arena->budget = &budget;
    const cJSON *root = read_trapped(&scan, field);
    arena->budget = callers_budget;
    if (root)
        return root;
    if (scan.too_deep)
        error_set(error, ERROR_LIMIT, "the JSON nests deeper than the %d levels allowed",
                  limits.nesting);
    else if (error->kind != ERROR_MALFORMED)
        error_set(error, ERROR_TOO_LARGE, "reading this JSON needs more than the %zu MB allowed",
                  limits.memory >> 20);
    if (!error->field[0])
        error_at_field(error, "%s", field);
    return NULL;
}

const cJSON *document_read_stored(Arena *arena, const char *text, Error *error) {
    DocumentLimits none = {SIZE_MAX / 2, CJSON_NESTING_LIMIT};
    return document_read(arena, text, strlen(text), "", none, error);
}

const double *document_packed(const cJSON *node, size_t *count) {
    if (!cJSON_IsRaw(node) || node->valueint)
        return NULL;
    *count = (size_t)node->valuedouble;
    return (const double *)(const void *)node->valuestring;
}

int document_packed_rows(const cJSON *node) {
    return cJSON_IsRaw(node) ? node->valueint : 0;
}

cJSON document_packed_row(const cJSON *node, int row) {
    size_t width = (size_t)node->valuedouble / (size_t)node->valueint;
    return (cJSON){.type = cJSON_Raw,
                   .valuestring = node->valuestring + (size_t)row * width * sizeof(double),
                   .valuedouble = (double)width};
}
