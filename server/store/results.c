/* The record of a job's layout. */
#include "store/internal.h"
#include "store/names.h"
#include "util/number.h"

#include <string.h>

enum { LAYOUT_VERSION = 3 };

size_t layout_variable_at(const JobLayout *layout, size_t output) {
    /* The last that starts at or before it: empty variables share their place with the next. */
    size_t low = 0, high = layout->n_variables;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(layout->variables[middle].first <= output ? &low : &high) = middle;
    }
    return low;
}

void layout_output_name(const JobLayout *layout, size_t output, char *name, size_t capacity) {
    const Variable *variable = &layout->variables[layout_variable_at(layout, output)];
    size_t cell = output - variable->first;
    size_t length = strnlen(variable->name, capacity - 1);
    memcpy(name, variable->name, length);
    for (int d = 0; d < variable->rank; d++) {
        size_t extent = (size_t)variable->dims[d];
        char index[1 + NUMBER_BYTES] = {d ? ',' : '['};
        size_t size = 1 + number_format(index + 1, (double)(cell % extent + 1));
        if (d + 1 == variable->rank)
            index[size++] = ']';
        size = MIN(size, capacity - 1 - length);
        memcpy(name + length, index, size);
        length += size;
        cell /= extent;
    }
    name[length] = '\0';
}

bool layout_saves_stats(const JobLayout *layout) {
    for (size_t v = 0; v < layout->n_variables; v++)
        if (layout->saved[v])
            return true;
    return layout->n_variables == 0;
}

bool layout_saves_all(const JobLayout *layout) {
    for (size_t v = 0; v < layout->n_variables; v++)
        if (!layout->saved[v])
            return false;
    return true;
}

size_t layout_parameter_count(const JobLayout *layout) {
    size_t count = 0;
    for (size_t v = 0; v < layout->n_variables; v++)
        count += layout->variables[v].kind == VARIABLE_PARAMETER ? layout->variables[v].count : 0;
    return count;
}

/* The visitors work on copies, since the writer saves what other threads are reading. */
static Variable visit_variable(Codec *codec, Arena *arena, Variable variable) {
    record_string(codec, arena, &variable.name);
    CODEC_ENUM(codec, &variable.kind, VARIABLE_GENERATED + 1);
    codec_bool(codec, &variable.is_integer);
    codec_size(codec, &variable.first, SIZE_MAX);
    codec_size(codec, &variable.count, SIZE_MAX);
    size_t rank = (size_t)variable.rank;
    int *dims = record_array(codec, arena, variable.dims, &rank, sizeof *dims);
    for (size_t d = 0; d < rank; d++) {
        int extent = dims[d];
        codec_int(codec, &extent, INT32_MAX);
        if (codec->loading)
            dims[d] = extent;
    }
    variable.rank = (int)rank;
    variable.dims = dims;
    return variable;
}

static void visit_labels(Codec *codec, Arena *arena, JobLayout *layout) {
    layout->labelled = record_array(codec, arena, layout->labelled, &layout->n_labelled,
                                    sizeof(LabelledDimension));
    for (size_t i = 0; i < layout->n_labelled && !codec->failed; i++) {
        LabelledDimension labelled = layout->labelled[i];
        codec_size(codec, &labelled.variable, SIZE_MAX);
        codec_size(codec, &labelled.dimension, SIZE_MAX);
        if (codec->version >= 3)
            codec_size(codec, &labelled.labels.count, INT32_MAX);
        if (codec->version < 3 || labelled.labels.count <= LABELS_IN_PAGE)
            labelled.labels = record_names(codec, arena, labelled.labels);
        codec->failed |= labelled.variable >= layout->n_variables ||
                         labelled.dimension >= (size_t)layout->variables[labelled.variable].rank;
        if (codec->loading)
            layout->labelled[i] = labelled;
    }
}

static JobLayout visit_layout(Codec *codec, Arena *arena, JobLayout layout) {
    codec_size(codec, &layout.n_outputs, SIZE_MAX);
    codec_size(codec, &layout.dim, SIZE_MAX);
    layout.stat_names =
        record_array(codec, arena, layout.stat_names, &layout.n_stats, sizeof(char *));
    for (size_t i = 0; i < layout.n_stats; i++)
        record_string(codec, arena, &layout.stat_names[i]);
    size_t n_flags = layout.n_variables;
    layout.saved = record_array(codec, arena, layout.saved, &n_flags, sizeof(bool));
    layout.variables =
        record_array(codec, arena, layout.variables, &layout.n_variables, sizeof(Variable));
    codec->failed |= n_flags != layout.n_variables;
    for (size_t v = 0; v < layout.n_variables && !codec->failed; v++) {
        Variable variable = visit_variable(codec, arena, layout.variables[v]);
        bool saved = layout.saved[v];
        codec_bool(codec, &saved);
        if (codec->loading) {
            layout.variables[v] = variable;
            layout.saved[v] = saved;
        }
    }
    if (codec->version >= 2)
        visit_labels(codec, arena, &layout);
    return layout;
}

bool layout_put(Db *db, int64_t job_key, const JobLayout *layout, Error *error) {
    Codec codec = codec_saver(LAYOUT_VERSION);
    visit_layout(&codec, NULL, *layout);
    return part_put_record(db, job_key, part_names[PART_LAYOUT], &codec, error) &&
           labels_put(db, job_key, layout, error);
}

bool store_get_layout(Store *store, int64_t job_key, Arena *arena, const JobLayout **layout,
                      Error *error) {
    Bytes record;
    *layout = NULL;
    if (!store_get_part(store, job_key, PART_LAYOUT, arena, &record, error))
        return false;
    if (!record.data)
        return true;
    Codec codec = codec_loader(record.data, record.size, LAYOUT_VERSION);
    JobLayout loaded = visit_layout(&codec, arena, (JobLayout){0});
    return codec_finish(&codec, "a job's layout", error) &&
           ((*layout = arena_copy(arena, &loaded, sizeof loaded)) || out_of_memory(error));
}
