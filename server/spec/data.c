#include "spec/data.h"

#include "lib/value.h"
#include "spec/fields.h"
#include "store/names.h"
#include "util/json.h"
#include "util/names.h"
#include "util/number.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DATA_VERSION = 2 };

typedef struct {
    int rank, dims[MAX_RANK];
    int index[MAX_RANK], depth; /* of the problem */
    char problem[200];
    double *values; /* NULL while the shape is being checked */
    size_t count;
} Reader;

static bool is_list(const cJSON *node) {
    size_t count;
    return cJSON_IsArray(node) || document_packed(node, &count) || document_packed_rows(node);
}

/* The limit on a body keeps this within an int. */
static int list_length(const cJSON *node) {
    size_t count;
    return cJSON_IsArray(node)             ? cJSON_GetArraySize(node)
           : document_packed(node, &count) ? (int)count
                                           : document_packed_rows(node);
}

PRINTF_LIKE(3, 4) static bool complain(Reader *reader, int depth, const char *format, ...) {
    reader->depth = depth;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->problem, sizeof reader->problem, format, arguments);
    va_end(arguments);
    return false;
}

static void take(Reader *reader, double value) {
    if (reader->values)
        reader->values[reader->count] = isnan(value) ? NAN : value;
    reader->count++;
}

static bool read_cell(Reader *reader, const cJSON *node, int depth) {
    static const char no_gaps[] = "Stan data has no missing values, so drop or model them";
    double value = cJSON_IsNumber(node) ? node->valuedouble : cJSON_IsTrue(node);
    const char *text = cJSON_GetStringValue(node);
    if (cJSON_IsNull(node))
        return complain(reader, depth, "is null; %s", no_gaps);
    if (text && (!*text || strcmp(text, "NA") == 0))
        return complain(reader, depth, "is \"%s\"; %s", text, no_gaps);
    if (text && !number_read_special(text, strlen(text), &value))
        return complain(reader, depth, "is the string \"%.40s\", not a number", text);
    if (cJSON_IsObject(node))
        return complain(reader, depth, "is an object, not a number or a list");
    take(reader, value);
    return true;
}

static bool read_level(Reader *reader, const cJSON *node, int depth) {
    if (!is_list(node)) {
        return read_cell(reader, node, depth) &&
               (depth == reader->rank ||
                complain(reader, depth, "is a number, but the first like it is a list"));
    }
    if (depth == reader->rank)
        return complain(reader, depth, "is a list, but the first like it is a number");
    if (list_length(node) != reader->dims[depth])
        return complain(reader, depth, "has length %d, but the first like it has length %d",
                        list_length(node), reader->dims[depth]);
    size_t count;
    const double *packed = document_packed(node, &count);
    reader->index[depth] = 1;
    if (packed && depth + 1 < reader->rank)
        return complain(reader, depth + 1, "is a number, but the first like it is a list");
    for (size_t i = 0; packed && i < count; i++)
        take(reader, packed[i]);
    for (int i = 0, n = document_packed_rows(node); i < n; i++, reader->index[depth]++) {
        cJSON row = document_packed_row(node, i);
        if (!read_level(reader, &row, depth + 1))
            return false;
    }
    for (const cJSON *child = node->child; child; child = child->next, reader->index[depth]++) {
        if (!read_level(reader, child, depth + 1))
            return false;
    }
    return true;
}

/* The first element at each level sets the shape that the others must have. */
static bool read_shape(Reader *reader, const cJSON *node) {
    cJSON row;
    for (const cJSON *first = node; is_list(first);) {
        if (reader->rank == MAX_RANK)
            return complain(reader, 0, "has more than %d dimensions", MAX_RANK);
        reader->dims[reader->rank++] = list_length(first);
        first = document_packed_rows(first) ? (row = document_packed_row(first, 0), &row)
                                            : first->child;
    }
    return read_level(reader, node, 0);
}

static bool keep_problem(Arena *arena, const Reader *reader, DataItem *item) {
    Text index = {0};
    for (int i = 0; i < reader->depth; i++)
        text_printf(&index, "%c%d", i == 0 ? '[' : ',', reader->index[i]);
    text_add(&index, reader->depth > 0 ? "]" : "");
    item->problem = arena_printf(arena, "%s", reader->problem);
    item->problem_index = index.failed ? NULL : arena_printf(arena, "%s", index.bytes);
    text_free(&index);
    return item->problem && item->problem_index;
}

/* What is no rectangular array of numbers sets the item's `problem`; only want of memory fails.
 * The item is left without a name. */
static bool data_read_item(Arena *arena, const cJSON *node, DataItem *item, Error *error) {
    *item = (DataItem){0};
    Reader reader = {0};
    if (!read_shape(&reader, node))
        return keep_problem(arena, &reader, item) || out_of_memory(error);
    item->rank = reader.rank;
    item->dims = arena_copy(arena, reader.dims, (size_t)reader.rank * sizeof(int));
    item->values = reader.values = ARENA_NEW(arena, double, reader.count);
    if (!item->dims || !item->values)
        return out_of_memory(error);
    reader.count = 0;
    return read_level(&reader, node, 0);
}

bool data_check_item(const DataItem *item, const char *field, ErrorKind kind, Error *error) {
    if (!item->problem)
        return true;
    error_set(error, kind, "%s%s %s", field, item->problem_index, item->problem);
    return error_at_field(error, "%s%s", field, item->problem_index);
}

bool data_read_numbers(Arena *arena, const cJSON *node, const char *field, DataItem *item,
                       Error *error) {
    return data_read_item(arena, node, item, error) &&
           data_check_item(item, field, ERROR_INVALID, error);
}

bool data_read_set(Arena *arena, const cJSON *object, const char *const *wanted, size_t n_wanted,
                   DataSet *set, Error *error) {
    DataItem *items = ARENA_NEW(arena, DataItem, (size_t)cJSON_GetArraySize(object));
    const char **sorted = arena_copy(arena, wanted, n_wanted * sizeof *wanted);
    if (!items || !sorted)
        return out_of_memory(error);
    qsort(sorted, n_wanted, sizeof *sorted, names_compare);
    *set = (DataSet){.items = items};
    for (const cJSON *member = object ? object->child : NULL; member; member = member->next) {
        if (wanted && !bsearch(&member->string, sorted, n_wanted, sizeof *sorted, names_compare))
            continue;
        DataItem *item = &items[set->count++];
        if (!data_read_item(arena, member, item, error))
            return false;
        item->name = arena_printf(arena, "%s", member->string);
        if (!item->name)
            return out_of_memory(error);
    }
    return true;
}

bool data_overlay(Arena *arena, const DataSet *over, const DataSet *under, DataSet *set,
                  Error *error) {
    DataItem *items = ARENA_NEW(arena, DataItem, over->count + under->count + 1);
    if (!items)
        return out_of_memory(error);
    size_t count = 0;
    for (; count < over->count; count++)
        items[count] = over->items[count];
    for (size_t k = 0; k < under->count; k++)
        if (!data_named(over, under->items[k].name))
            items[count++] = under->items[k];
    *set = (DataSet){items, count};
    return true;
}

static const double *write_level(Text *out, const char *key, const DataItem *item, int depth,
                                 const double *next) {
    if (depth == item->rank) {
        json_number(out, key, *next);
        return next + 1;
    }
    json_begin_array(out, key);
    for (int i = 0; i < item->dims[depth]; i++)
        next = write_level(out, NULL, item, depth + 1, next);
    json_end_array(out);
    return next;
}

void data_write_item(Text *out, const char *key, const DataItem *item) {
    write_level(out, key, item, 0, item->values);
}

void data_write_set(Text *out, const char *key, const DataSet *set) {
    json_begin_object(out, key);
    for (size_t i = 0; i < set->count; i++)
        data_write_item(out, set->items[i].name, &set->items[i]);
    json_end_object(out);
}

/* When saving, the memory that is there; when loading, new memory of that size. */
static void *place_for(Codec *codec, Arena *arena, const void *present, size_t count, size_t size) {
    if (!codec->loading)
        return (void *)present;
    void *memory = count <= codec->size ? arena_alloc(arena, count, size) : NULL;
    codec->failed |= !memory;
    return memory;
}

static void item_visit(DataItem *item, Codec *codec, Arena *arena) {
    size_t name_size = codec->loading ? 0 : strlen(item->name) + 1;
    codec_size(codec, &name_size, INT_MAX);
    codec_int(codec, &item->rank, MAX_RANK);
    char *name = place_for(codec, arena, item->name, name_size, 1);
    int *dims = place_for(codec, arena, item->dims, (size_t)item->rank, sizeof *dims);
    if (codec->failed)
        return;
    codec_text(codec, name, name_size);
    size_t count = 1;
    for (int i = 0; i < item->rank; i++) {
        int dim = dims[i];
        codec_int(codec, &dim, INT_MAX);
        if (codec->loading)
            dims[i] = dim;
        codec->failed |= __builtin_mul_overflow(count, (size_t)dim, &count);
    }
    double *values = place_for(codec, arena, item->values, count, sizeof *values);
    if (!codec->failed)
        codec_doubles(codec, values, count);
    item->name = name;
    item->dims = dims;
    item->values = values;
    if (codec->version >= 2) {
        item->columns = record_names(codec, arena, item->columns);
        item->levels = record_names(codec, arena, item->levels);
    }
}

static void set_visit(DataSet *set, Codec *codec, Arena *arena) {
    codec_size(codec, &set->count, INT_MAX);
    DataItem *items = place_for(codec, arena, set->items, set->count, sizeof *items);
    for (size_t i = 0; i < set->count && !codec->failed; i++) {
        DataItem item = items[i];
        item_visit(&item, codec, arena);
        if (codec->loading)
            items[i] = item;
    }
    *set = (DataSet){items, items ? set->count : 0};
}

bool data_save(const DataSet *set, Codec *saved, Error *error) {
    DataSet copy = *set;
    *saved = codec_saver(DATA_VERSION);
    set_visit(&copy, saved, NULL);
    return codec_finish(saved, "the job's data", error);
}

bool data_load(Arena *arena, const void *bytes, size_t size, DataSet *set, Error *error) {
    Codec codec = codec_loader(bytes, size, DATA_VERSION);
    set_visit(set, &codec, arena);
    size_t used = codec.size = MIN(codec.position, size);
    if (!codec_finish(&codec, "the job's data", error))
        return false;
    DataSet under = {0};
    return used == size ||
           (data_load(arena, (const char *)bytes + used, size - used, &under, error) &&
            data_overlay(arena, set, &under, set, error));
}
