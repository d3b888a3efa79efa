#include "table/internal.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const size_t *columns;
    size_t n_columns;
} VariablePlace;

/* A size that is missing only because this variable is. */
typedef struct {
    const char *size, *variable;
} MissingSize;

struct TablePlaces {
    Names headings;
    const RowRun *runs;
    size_t n_runs;
    VariablePlace *variables;
    size_t n_variables;
    LIST(MissingSize) missing;
};

typedef struct {
    Table table;
    DataItem *items;
    size_t n_items;
    TablePlaces *places;
} Work;

static void keep_places(Work *work) {
    const Table *table = &work->table;
    Arena *arena = table->lasting;
    size_t n_headings = table->sheet.headings.count, count = table->bindings.count;
    const char **headings = ARENA_NEW(arena, const char *, n_headings);
    for (size_t i = 0; i < n_headings; i++)
        headings[i] = arena_printf(arena, "%s", table->sheet.headings.items[i]);
    VariablePlace *variables = ARENA_NEW(arena, VariablePlace, count);
    for (size_t b = 0; b < count; b++) {
        const Binding *binding = &table->bindings.items[b];
        variables[b] = (VariablePlace){arena_printf(arena, "%s", binding->name), binding->columns,
                                       binding->n_columns};
    }
    TablePlaces places = {{headings, n_headings},
                          table->runs.items,
                          table->runs.count,
                          variables,
                          .n_variables = count};
    work->places = arena_copy(arena, &places, sizeof places);
}

static DataItem make_item(const Work *work, size_t place) {
    const Table *table = &work->table;
    Binding *binding = &table->bindings.items[place];
    const char **columns = ARENA_NEW(table->lasting, const char *, binding->n_columns);
    for (size_t k = 0; k < binding->n_columns; k++)
        columns[k] = work->places->headings.items[binding->columns[k]];
    int dims[] = {(int)table->n_rows, (int)binding->n_columns};
    binding->values.items = arena_resize(table->lasting, binding->values.items,
                                         MAX(binding->values.count, 1), sizeof(double));
    return (DataItem){.name = work->places->variables[place].name,
                      .rank = binding->rank,
                      .dims = arena_copy(table->lasting, dims, sizeof dims),
                      .values = binding->values.items,
                      .columns = {columns, binding->n_columns}};
}

/* Whether it is given, or the model will infer it from another item's shape. */
static bool is_known(const Work *work, const Symbol *size) {
    DataSet data = {work->items, work->n_items};
    Statements declarations = work->table.declarations;
    for (int i = 0; i < declarations.count; i++) {
        const Declaration *declaration = &declarations.items[i]->declaration;
        if ((declaration->symbol == size || is_sized_by(declaration, size)) &&
            data_named(&data, declaration->symbol->name))
            return true;
    }
    return false;
}

/* `items` are those of the bindings. */
static void finish_levels(Work *work, Levels *levels, DataItem *items) {
    Table *table = &work->table;
    const int *recode;
    Names labels = levels_finish(levels, &table->sheet, table->lasting, &recode);
    double highest = (double)labels.count;
    bool counts = false;
    for (size_t b = 0; b < table->bindings.count; b++) {
        const Binding *binding = &table->bindings.items[b];
        if (binding->levels != levels)
            continue;
        items[b].levels = labels;
        counts |= binding->rank > 0;
        for (double *value = binding->values.items, *end = value + binding->values.count;
             value < end; value++) {
            *value = labels.count ? recode[(int)*value] : *value;
            highest = MAX(highest, *value);
        }
    }
    if (!counts || !levels->size || table->request->training || is_known(work, levels->size))
        return;
    /* A value that is no code is then refused at its own cell. */
    highest = (int)MIN(MAX(highest, 1), INT_MAX);
    work->items[work->n_items++] =
        (DataItem){.name = arena_printf(table->lasting, "%s", levels->size->name),
                   .values = arena_copy(table->lasting, &highest, sizeof highest)};
}

static void note_missing_sizes(Work *work) {
    Statements declarations = work->table.declarations;
    Arena *arena = work->table.lasting;
    DataSet data = {work->items, work->n_items};
    for (int i = 0; i < declarations.count; i++) {
        const Declaration *declaration = &declarations.items[i]->declaration;
        const Symbol *symbol = declaration->symbol;
        int rank = data_named(&data, symbol->name) ? -1 : type_rank(symbol->type);
        for (int d = 0; d <= rank; d++) {
            const Symbol *size =
                d < rank ? bare_variable(declaration->sizes[d]) : level_count(declaration);
            if (size)
                LIST_PUSH(arena, work->places->missing,
                          (MissingSize){arena_printf(arena, "%s", size->name),
                                        arena_printf(arena, "%s", symbol->name)});
        }
    }
}

static void bind(void *context) {
    Work *work = context;
    Table *table = &work->table;
    table_plan(table);
    table_read_values(table);
    keep_places(work);
    DataSet given = table->request->given;
    work->items = ARENA_NEW(table->lasting, DataItem,
                            given.count + table->bindings.count + table->all_levels.count);
    for (size_t b = 0; b < table->bindings.count; b++)
        work->items[work->n_items++] = make_item(work, b);
    for (size_t i = 0; i < given.count; i++)
        work->items[work->n_items++] = given.items[i];
    for (size_t i = 0; i < table->all_levels.count; i++)
        finish_levels(work, table->all_levels.items[i], work->items);
    note_missing_sizes(work);
}

static bool starts_with(Bytes text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

bool table_bind(Arena *arena, const StanProgram *program, const TableRequest *request,
                DataSet *data, const TablePlaces **places, Error *error) {
    Bytes text = request->text;
    if (starts_with(text, "PK\x03\x04") || starts_with(text, "\xD0\xCF\x11\xE0")) {
        error_set(error, ERROR_DATA, "data is a workbook or an archive; save it as \"CSV UTF-8\"");
        return error_at_field(error, "data");
    }
    size_t mark = utf8_mark(text.data, text.size);
    text = (Bytes){(const char *)text.data + mark, text.size - mark};
    Budget budget = {.limit = request->memory}, *callers_budget = arena->budget;
    Work work = {
        .table = {request, program->blocks[BLOCK_DATA], arena, .scratch = {.budget = &budget}}};
    Table *table = &work.table;
    table->sheet = (Sheet){.arena = &table->scratch, .text = text, .stop = request->stop};
    arena->budget = &budget;
    bool ok = budget_try(&budget, bind, &work, error);
    arena->budget = callers_budget;
    sheet_close(&table->sheet);
    arena_free(&table->scratch);
    if (ok) {
        *data = (DataSet){work.items, work.n_items};
        *places = work.places;
        return true;
    }
    if (error->cause == CAUSE_BUDGET)
        error_set(error, ERROR_LIMIT,
                  "the table needs more than the %zu MB of memory allowed (--json-memory)",
                  request->memory >> 20);
    return error->field[0] ? false : error_at_field(error, "data");
}

static size_t row_of(const TablePlaces *places, size_t index) {
    const RowRun *run = &places->runs[places->n_runs - 1];
    while (run->index > index)
        run--;
    return run->row + index - run->index;
}

bool table_explain(const TablePlaces *places, Error *error) {
    static const char prefix[] = "data.";
    if (!places || strncmp(error->field, prefix, strlen(prefix)) != 0)
        return false;
    const char *name = error->field + strlen(prefix);
    size_t length = strcspn(name, "[");
    for (size_t v = 0; v < places->n_variables; v++) {
        const VariablePlace *variable = &places->variables[v];
        if (strlen(variable->name) != length || memcmp(variable->name, name, length) != 0)
            continue;
        char *after = NULL;
        size_t index = name[length] ? strtoul(name + length + 1, &after, 10) : 0;
        size_t k = after && *after == ',' ? strtoul(after + 1, NULL, 10) : 1;
        if (index < 1 || k < 1 || k > variable->n_columns)
            return false;
        Arena arena = {0};
        Place place = {row_of(places, index - 1), variable->columns[k - 1]};
        const char *where = place_name(&arena, places->headings, place);
        if (where)
            error_prepend(error, "%s: ", where);
        arena_free(&arena);
        return false;
    }
    if (error->cause != CAUSE_ABSENT)
        return false;
    for (size_t i = 0; i < places->missing.count; i++) {
        if (strcmp(places->missing.items[i].size, name) == 0) {
            const char *variable = places->missing.items[i].variable;
            error_set(error, ERROR_DATA, "%s is missing from the data", variable);
            error_at_field(error, "data.%s", variable);
            break;
        }
    }
    /* The advice goes before the program's line. */
    Error whole = *error;
    size_t first_line = strcspn(whole.message, "\n");
    error->message[first_line] = '\0';
    error_append(error, "; name its column in `columns` (a list of them for a matrix), or give it "
                        "in the job's `data`");
    headings_append(places->headings, error);
    return error_append(error, "%s", whole.message + first_line);
}
