/* Which columns fill which variables. */
#include "base/suggest.h"
#include "table/internal.h"
#include "table/overlay.h"

#include <stdint.h>
#include <string.h>

/* A row of notes above the header may well name a scalar. */
enum { SCALAR_WEIGHT = 1, CONTAINER_WEIGHT = 100 };
enum { MOST_VARIABLES = 2000 };
static const size_t no_column = SIZE_MAX;

static Trap *trap_of(const Table *table) {
    return table->scratch.budget->trap;
}

/* For an error that is set. */
static _Noreturn void throw_at(const Table *table, const char *key, const char *variable) {
    error_at_field(trap_of(table)->error, "%s.%s", key, variable);
    trap_rethrow(trap_of(table));
}

static const Declaration *declaration_at(const Table *table, int place) {
    return &table->declarations.items[place]->declaration;
}

static const Declaration *declared(const Table *table, const char *name) {
    for (int i = 0; i < table->declarations.count; i++)
        if (strcmp(declaration_at(table, i)->symbol->name, name) == 0)
            return declaration_at(table, i);
    return NULL;
}

static const Names *chosen(Choices choices, const char *variable) {
    for (size_t i = 0; i < choices.count; i++)
        if (strcmp(choices.items[i].variable, variable) == 0)
            return &choices.items[i].names;
    return NULL;
}

static void check_declared(const Table *table, Choices choices, const char *key) {
    Error *error = trap_of(table)->error;
    for (size_t i = 0; i < choices.count; i++) {
        const char *name = choices.items[i].variable;
        if (declared(table, name))
            continue;
        Suggestion suggestion = {.word = name};
        for (int d = 0; d < table->declarations.count; d++)
            suggestion_offer(&suggestion, declaration_at(table, d)->symbol->name);
        error_set(error, ERROR_INVALID,
                  "the keys of %s are the model's data variables, and \"%.60s\" is none", key,
                  name);
        if (suggestion.best)
            error_append(error, "; did you mean \"%s\"?", suggestion.best);
        throw_at(table, key, name);
    }
}

/* So that N never takes a column "n". */
static bool is_size(const Table *table, const Symbol *symbol) {
    for (int i = 0; type_is_scalar(symbol->type) && i < table->declarations.count; i++) {
        const Declaration *user = declaration_at(table, i);
        if (is_sized_by(user, symbol) ||
            (level_count(user) == symbol && !type_is_scalar(user->symbol->type)))
            return true;
    }
    return false;
}

typedef enum { FROM_NOWHERE, FROM_CHOICE, FROM_TRAINING, FROM_NAME } Origin;

/* The headings to look for. */
static Origin sought(const Table *table, const Symbol *symbol, Names *names) {
    const TableRequest *request = table->request;
    const Names *choice = chosen(request->columns, symbol->name);
    const DataItem *trained = data_named(request->training, symbol->name);
    if (choice) {
        *names = *choice;
        return FROM_CHOICE;
    }
    if (trained && trained->columns.count > 0) {
        *names = trained->columns;
        return FROM_TRAINING;
    }
    *names = (Names){&symbol->name, type_rank(symbol->type) <= 2 && !is_size(table, symbol)};
    return names->count ? FROM_NAME : FROM_NOWHERE;
}

static void find_header(Table *table) {
    LIST(Wanted) wanted = {0};
    LIST_RESERVE(&table->scratch, wanted, 1);
    for (int i = 0; i < table->declarations.count; i++) {
        const Symbol *symbol = declaration_at(table, i)->symbol;
        Names names;
        Origin origin = sought(table, symbol, &names);
        if (origin != FROM_CHOICE && data_named(&table->request->given, symbol->name))
            continue;
        size_t weight = type_is_scalar(symbol->type) ? SCALAR_WEIGHT : CONTAINER_WEIGHT;
        for (size_t k = 0; k < names.count + (origin == FROM_TRAINING); k++) {
            const char *name = k < names.count ? names.items[k] : symbol->name;
            LIST_PUSH(&table->scratch, wanted, (Wanted){cell_fold(&table->scratch, name), weight});
        }
    }
    sheet_find_header(&table->sheet, wanted.items, wanted.count);
}

static bool is_anothers(const Table *table, const char *heading) {
    const Declaration *other = declared(table, heading);
    return other && !is_size(table, other->symbol);
}

/* An exact match, or else the one that is alike. A variable that looks for its own name leaves
 * alone the column that is exactly another's, as x and X may be. */
static size_t find_column(Table *table, const char *name, Origin origin, bool *is_exact) {
    const Sheet *sheet = &table->sheet;
    const char *composed = cell_compose(&table->scratch, name);
    size_t count, found = no_column;
    const Heading *alike = sheet_headings_like(sheet, cell_fold(&table->scratch, name), &count);
    for (int round = 0; round < 2 && found == no_column; round++) {
        *is_exact = round == 0;
        for (size_t i = 0; i < count; i++) {
            size_t column = alike[i].column;
            const char *heading = sheet->headings.items[column];
            if (*is_exact ? strcmp(heading, composed) != 0
                          : origin == FROM_NAME && is_anothers(table, heading))
                continue;
            if (found != no_column)
                sheet_refuse(sheet, (Place){sheet->header_row, MAX(found, column)},
                             "and column %zu both match \"%.60s\"; rename one",
                             MIN(found, column) + 1, name);
            found = column;
        }
    }
    return found;
}

static _Noreturn void refuse_absent(Table *table, const char *variable, const char *name) {
    Error *error = trap_of(table)->error;
    error_set(error, ERROR_DATA, "the table has no column \"%.60s\", which %s takes", name,
              variable);
    headings_append(table->sheet.headings, error);
    throw_at(table, "columns", variable);
}

static bool is_chosen_column(Table *table, size_t column) {
    Choices choices = table->request->columns;
    bool is_exact;
    for (size_t i = 0; i < choices.count; i++)
        for (size_t k = 0; k < choices.items[i].names.count; k++)
            if (find_column(table, choices.items[i].names.items[k], FROM_CHOICE, &is_exact) ==
                column)
                return true;
    return false;
}

/* False if the variable is not the table's to fill. */
static bool find_columns(Table *table, Binding *binding, Names names, Origin origin) {
    Error *error = trap_of(table)->error;
    const char *absent = NULL;
    bool is_exact = false;
    binding->columns = ARENA_NEW(table->lasting, size_t, names.count);
    binding->n_columns = 0;
    for (size_t k = 0; k < names.count; k++) {
        size_t column = find_column(table, names.items[k], origin, &is_exact);
        if (column == no_column)
            absent = absent ? absent : names.items[k];
        else
            binding->columns[binding->n_columns++] = column;
    }
    /* In new data, {"x_new": "x"} means that column x is not for x. */
    if (origin != FROM_CHOICE &&
        (binding->n_columns == 0 ||
         (table->request->training && is_chosen_column(table, binding->columns[0]))))
        return false;
    if (data_named(&table->request->given, binding->name)) {
        if (origin != FROM_CHOICE && (binding->rank == 0 || !is_exact))
            return false;
        error_set(error, ERROR_INVALID, "%s is given both in the table and in the job's data",
                  binding->name);
        throw_at(table, "data", binding->name);
    }
    if (absent)
        refuse_absent(table, binding->name, absent);
    if (binding->rank > 2 || (binding->rank < 2 && names.count != 1)) {
        error_set(error, ERROR_INVALID, "%s has %d dimension%s, so it takes %s", binding->name,
                  binding->rank, binding->rank == 1 ? "" : "s",
                  binding->rank > 2 ? "no columns; give it in the job's data"
                                    : "exactly one column");
        throw_at(table, "columns", binding->name);
    }
    return true;
}

/* Those of the variable, or of another with the same K. */
static const Names *listed_labels(const Table *table, const Declaration *of) {
    if (table->request->training)
        return overlay_levels(table->declarations, table->request->training, of->symbol->name);
    for (int i = 0; i < table->declarations.count; i++) {
        const Declaration *other = declaration_at(table, i);
        if (other != of && (!level_count(of) || level_count(other) != level_count(of)))
            continue;
        const Names *listed = chosen(table->request->levels, other->symbol->name);
        if (listed)
            return listed;
    }
    return NULL;
}

static Levels *levels_for(Table *table, const Declaration *declaration) {
    const Symbol *size = level_count(declaration);
    const Names *listed = listed_labels(table, declaration);
    if (!takes_levels(declaration) || (table->request->training && !listed))
        return NULL;
    for (size_t i = 0; size && i < table->all_levels.count; i++)
        if (table->all_levels.items[i]->size == size)
            return table->all_levels.items[i];
    Levels *levels = ARENA_NEW(&table->scratch, Levels, 1);
    *levels = (Levels){size, declaration->symbol->name, .is_trained = table->request->training};
    LIST_PUSH(&table->scratch, table->all_levels, levels);
    if (listed)
        levels_fix(levels, &table->sheet, *listed);
    return levels;
}

static void check_levels_apply(const Table *table) {
    Error *error = trap_of(table)->error;
    Choices choices = table->request->levels;
    for (size_t i = 0; i < choices.count; i++) {
        const char *name = choices.items[i].variable;
        const Declaration *declaration = declared(table, name);
        if (table->request->training)
            error_set(error, ERROR_INVALID, "new data keep the levels of the training data");
        else if (!takes_levels(declaration))
            error_set(error, ERROR_INVALID, "%s has no levels, as it is not declared int<lower=1>",
                      name);
        else if (listed_labels(table, declaration) != &choices.items[i].names)
            error_set(error, ERROR_INVALID,
                      "%s shares its levels with another variable of the same upper bound; list "
                      "them once",
                      name);
        else
            continue;
        throw_at(table, "levels", name);
    }
}

void table_plan(Table *table) {
    if (table->declarations.count > MOST_VARIABLES)
        trap_throw(trap_of(table), ERROR_LIMIT, (Position){0},
                   "a program that takes a table may declare %d data variables at most",
                   MOST_VARIABLES);
    check_declared(table, table->request->columns, "columns");
    check_declared(table, table->request->levels, "levels");
    check_levels_apply(table);
    find_header(table);
    for (int i = 0; i < table->declarations.count; i++) {
        const Declaration *declaration = declaration_at(table, i);
        const Symbol *symbol = declaration->symbol;
        Binding binding = {declaration, symbol->name, .rank = type_rank(symbol->type)};
        Names names;
        Origin origin = sought(table, symbol, &names);
        if (find_columns(table, &binding, names, origin) ||
            (origin == FROM_TRAINING && names.count == 1 &&
             find_columns(table, &binding, (Names){&symbol->name, 1}, FROM_NAME))) {
            binding.levels = levels_for(table, declaration);
            LIST_PUSH(&table->scratch, table->bindings, binding);
        }
    }
    if (table->sheet.header_row && table->bindings.count > 0)
        return;
    Error *error = trap_of(table)->error;
    error_set(
        error, ERROR_DATA,
        "no column of the table has the name of a data variable that the job leaves out; give "
        "it a header row, or say which to take, as \"columns\": {\"VARIABLE\": \"COLUMN\"}");
    headings_append(table->sheet.headings, error);
    trap_rethrow(trap_of(table));
}
