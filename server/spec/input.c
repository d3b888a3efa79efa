#include "spec/input.h"

#include "base/suggest.h"
#include "lang/lang.h"
#include "model/builtin.h"
#include "spec/data.h"
#include "spec/fields.h"
#include "spec/tabular.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char model_forms[] = "{\"stan\": SOURCE}, {\"name\": BUILT_IN} or {\"id\": STORED}";

const cJSON *input_read_root(Arena *arena, const SpecRequest *request, const SpecLimits *limits,
                             Error *error) {
    Bytes job = request->job.data ? request->job : (Bytes){"{}", 2};
    const cJSON *root = document_read(arena, job.data, job.size, "", limits->document, error);
    return root && field_object(root, "", error) ? root : NULL;
}

static bool check_encoding(Bytes source, Error *error) {
    const char *at = source.data, *end = at + source.size;
    for (Position position = {1, 1}; at < end;) {
        size_t length = utf8_character(at, end);
        if (length == 0 || *at == '\0') {
            error_set(error, ERROR_PROGRAM, "line %d of the program has %s; save it as UTF-8",
                      position.line, *at ? "a byte that is not UTF-8" : "a NUL byte");
            error->position = position;
            return false;
        }
        position = *at == '\n' ? (Position){position.line + 1, 1}
                               : (Position){position.line, position.column + 1};
        at += length;
    }
    return true;
}

/* What curl sends for `-F model=a.stan`, without the @. */
static bool check_not_a_path(Bytes text, const char *what, ErrorKind kind, Error *error) {
    static const char *const endings[] = {".stan", ".json", ".csv"};
    const char *start = text.data;
    for (size_t i = 0; i < COUNT_OF(endings) && text.size < sizeof error->field; i++) {
        size_t length = strlen(endings[i]);
        if (text.size > length && !memchr(start, '\n', text.size) &&
            !memchr(start, '{', text.size) &&
            strncasecmp(start + text.size - length, endings[i], length) == 0) {
            error_set(error, kind,
                      "%s is the name of a file, but must be its contents; with curl, write "
                      "-F %s=@FILE",
                      what, what);
            return error_at_field(error, "%s", what);
        }
    }
    return true;
}

const StanProgram *input_parse(Arena *arena, Bytes source, const char *field, size_t memory,
                               Error *error) {
    const StanProgram *program = NULL;
    Text text = {0};
    text_add_bytes(&text, source.data, source.size);
    if (check_not_a_path(source, "model", ERROR_PROGRAM, error) && check_encoding(source, error) &&
        text_check(&text, error)) {
        Budget budget = {.limit = memory}, *callers_budget = arena->budget;
        arena->budget = &budget;
        program = stan_parse(arena, text.bytes, error);
        arena->budget = callers_budget;
    }
    if (!program)
        error_at_field(error, "%s", field);
    text_free(&text);
    return program;
}

const char **input_declared_names(Arena *arena, const StanProgram *program, BlockKind first,
                                  BlockKind last, size_t *count) {
    const char **names = ARENA_NEW(arena, const char *, (size_t)program->n_slots);
    *count = 0;
    for (BlockKind block = first; names && block <= last; block++) {
        for (int i = 0; block != BLOCK_MODEL && i < program->blocks[block].count; i++) {
            const Stmt *statement = program->blocks[block].items[i];
            if (statement->kind == STMT_DECLARE)
                names[(*count)++] = statement->declaration.symbol->name;
        }
    }
    return names;
}

static bool check_not_empty(Bytes part, const char *name, Error *error) {
    if (!part.data || part.size > 0)
        return true;
    error_set(error, ERROR_MALFORMED, "the part %s is an empty file", name);
    return error_at_field(error, "%s", name);
}

static bool check_given_once(const cJSON *root, const char *key, Bytes part, Error *error) {
    if (!part.data || !field_member(root, key))
        return true;
    error_set(error, ERROR_INVALID, "%s is given both as a part and as a key of the job", key);
    return error_at_field(error, "%s", key);
}

typedef struct {
    Bytes source;
    const char *field;
    const Builtin *builtin;
} ModelChoice;

static bool look_up_model(Arena *arena, const cJSON *model, Store *store, ModelInput *input,
                          ModelChoice *choice, Error *error) {
    static const char *const keys[] = {"stan", "name", "id"};
    if (model && !cJSON_IsObject(model))
        return field_mismatch(model, "model", model_forms, error);
    if (model && !field_check_keys(model, "model", keys, COUNT_OF(keys), error))
        return false;
    size_t n_given = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (field_member(model, keys[i])) {
            input->key = keys[i];
            n_given++;
        }
    }
    if (n_given != 1) {
        error_set(error, ERROR_INVALID, "model is required, as exactly one of %s", model_forms);
        return error_at_field(error, "model");
    }
    const cJSON *node = field_member(model, input->key);
    choice->field = arena_printf(arena, "model.%s", input->key);
    if (!choice->field)
        return out_of_memory(error);
    const char *source = input->value = field_text(node);
    if (!source)
        return field_mismatch(node, choice->field, "a string", error);
    if (strcmp(input->key, "name") == 0) {
        choice->builtin = builtin_find(input->value, error);
        if (!choice->builtin)
            return false;
        source = choice->builtin->source;
    } else if (strcmp(input->key, "id") == 0) {
        StoredModel stored;
        if (!store_get_model(store, input->value, arena, &stored, error)) {
            error->kind = error->kind == ERROR_NOT_FOUND ? ERROR_INVALID : error->kind;
            return error_at_field(error, "model.id");
        }
        source = stored.source;
    }
    choice->source = (Bytes){source, strlen(source)};
    return true;
}

static bool read_json_data(Arena *arena, Arena *scratch, const cJSON *object, GivenData *given,
                           Error *error) {
    const Builtin *builtin = given->builtin;
    if (object && !field_object(object, "data", error))
        return false;
    if (builtin)
        return data_read_set(arena, object, NULL, 0, &given->data, error) &&
               builtin_check_names(builtin, &given->data, error);
    size_t count;
    const char **names =
        input_declared_names(scratch, given->program, BLOCK_DATA, BLOCK_DATA, &count);
    return names ? data_read_set(arena, object, names, count, &given->data, error)
                 : out_of_memory(error);
}

bool input_read_given(Arena *arena, Arena *scratch, const cJSON *root, Bytes part,
                      const SpecLimits *limits, GivenData *given, Error *error) {
    if (!check_not_empty(part, "data", error) || !check_not_a_path(part, "data", ERROR_DATA, error))
        return false;
    bool is_table = tabular_is(part);
    const cJSON *object = field_member(root, "data");
    if (!is_table &&
        (!check_given_once(root, "data", part, error) || !tabular_check_unused(root, error)))
        return false;
    if (!is_table && part.data &&
        !(object = document_read(scratch, part.data, part.size, "data", limits->document, error)))
        return false;
    given->json = object;
    return read_json_data(arena, scratch, object, given, error) &&
           (!is_table || tabular_read(arena, root, part, given->program, given->training, limits,
                                      &given->data, &given->places, error)) &&
           (!given->builtin || builtin_check_finite(&given->data, error) ||
            table_explain(given->places, error));
}

/* The next character that counts, in lower case, or 0 at the end. With `only_marks` those are just
 * digits and lone letters, which are how names are told apart on purpose: x_new and y_new. */
static int next_in_name(const char *name, size_t *place, bool only_marks) {
    for (const unsigned char *text = (const unsigned char *)name; text[*place];) {
        size_t i = (*place)++;
        bool is_in_word =
            isalpha(text[i]) && (isalpha(text[i + 1]) || (i > 0 && isalpha(text[i - 1])));
        if (text[i] != '_' && text[i] != '.' && !(only_marks && is_in_word))
            return tolower(text[i]);
    }
    return 0;
}

static bool names_agree(const char *a, const char *b, bool only_marks) {
    size_t i = 0, j = 0;
    for (int next = 1; next;)
        if ((next = next_in_name(a, &i, only_marks)) != next_in_name(b, &j, only_marks))
            return false;
    return true;
}

/* Another case, other underscores, or one wrong key within a word. */
static bool is_slip_for(const char *name, const char *meant) {
    enum { SHORTEST_SLIP = 4 };
    if (names_agree(name, meant, false))
        return true;
    Suggestion suggestion = {.word = name};
    if (strlen(name) >= SHORTEST_SLIP && names_agree(name, meant, true))
        suggestion_offer(&suggestion, meant);
    return suggestion.best && suggestion.distance == 1;
}

bool input_check_spelling(const GivenData *given, const DataSet *under, Error *error) {
    for (const cJSON *member = given->json ? given->json->child : NULL; member;
         member = member->next) {
        const char *name = member->string, *meant = NULL;
        if (data_named(&given->data, name))
            continue;
        for (const DataItem *kept = under->items; kept < under->items + under->count; kept++)
            if ((!cJSON_IsString(member) || kept->levels.count > 0) &&
                is_slip_for(name, kept->name) && !data_named(&given->data, kept->name))
                meant = kept->name;
        if (!meant)
            continue;
        error_set(error, ERROR_DATA,
                  "the program has no data '%s', so '%s' would keep its value; did you mean that? "
                  "If not, leave '%s' out",
                  name, meant, name);
        return error_at_field(error, "data.%s", name);
    }
    return true;
}

/* The bare names that the program does not declare, which may explain one that is missing. */
static bool list_unread(Arena *arena, const GivenData *given, DataSet *unread, Error *error) {
    enum { MOST_KEPT = 200 };
    DataItem *items = ARENA_NEW(arena, DataItem, MIN(cJSON_GetArraySize(given->json), MOST_KEPT));
    *unread = (DataSet){items, 0};
    const cJSON *member = given->json ? given->json->child : NULL;
    for (int seen = 0; items && member && seen < MOST_KEPT; member = member->next, seen++)
        if (!data_named(&given->data, member->string) &&
            !(items[unread->count++].name = arena_printf(arena, "%s", member->string)))
            return out_of_memory(error);
    return items || out_of_memory(error);
}

static bool read_data(Arena *arena, Arena *scratch, const cJSON *root, const SpecRequest *request,
                      const SpecLimits *limits, ModelInput *input, Error *error) {
    const Builtin *builtin = input->builtin;
    GivenData given = {.program = input->program, .builtin = builtin};
    DataSet unread, checked;
    if (!input_read_given(arena, scratch, root, request->data, limits, &given, error) ||
        !list_unread(arena, &given, &unread, error))
        return false;
    arena_free(scratch);
    input->data = given.data;
    return (!builtin || builtin_complete_data(builtin, &given.data, arena, &input->data, error)) &&
           data_overlay(scratch, &unread, &input->data, &checked, error) &&
           (request->is_partial ||
            model_check_data(input->program, &checked, &limits->model, error) ||
            table_explain(given.places, error));
}

static bool read_with(Arena *arena, Arena *scratch, const cJSON *root, const SpecRequest *request,
                      const SpecLimits *limits, Store *store, ModelInput *input, Error *error) {
    *input = (ModelInput){.key = "stan"};
    ModelChoice choice = {.source = request->model, .field = "model"};
    if (!check_given_once(root, "model", request->model, error) ||
        !check_not_empty(request->model, "model", error))
        return false;
    if (!request->model.data &&
        !look_up_model(scratch, field_member(root, "model"), store, input, &choice, error))
        return false;
    input->program = input_parse(arena, choice.source, choice.field, limits->model.memory, error);
    if (!input->program)
        return false;
    input->value = strcmp(input->key, "stan") == 0 ? input->program->source
                                                   : arena_printf(arena, "%s", input->value);
    if (!input->value)
        return out_of_memory(error);
    input->builtin = choice.builtin;
    return read_data(arena, scratch, root, request, limits, input, error);
}

bool input_read(Arena *arena, const cJSON *root, const SpecRequest *request,
                const SpecLimits *limits, Store *store, ModelInput *input, Error *error) {
    Arena scratch = {0};
    bool ok = read_with(arena, &scratch, root, request, limits, store, input, error);
    arena_free(&scratch);
    return ok;
}
