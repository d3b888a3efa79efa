#include "table/overlay.h"

#include "table/declared.h"

#include <string.h>

const Names *overlay_levels(Statements declarations, const DataSet *fitted, const char *variable) {
    const Symbol *count = NULL;
    for (int i = 0; i < declarations.count; i++)
        if (strcmp(declarations.items[i]->declaration.symbol->name, variable) == 0)
            count = level_count(&declarations.items[i]->declaration);
    for (int i = 0; i < declarations.count; i++) {
        const Declaration *other = &declarations.items[i]->declaration;
        const DataItem *item = data_named(fitted, other->symbol->name);
        if (item && item->levels.count > 0 &&
            (strcmp(item->name, variable) == 0 || (count && level_count(other) == count)))
            return &item->levels;
    }
    return NULL;
}

/* What an item says of a size that its declaration names. */
typedef struct {
    const char *variable; /* NULL if none says anything */
    int extent;
} SizeUse;

static SizeUse use_of(const Declaration *declaration, const DataItem *item, const char *size) {
    if (!item || item->problem)
        return (SizeUse){0};
    for (int d = 0; d < MIN(type_rank(declaration->symbol->type), MAX(item->rank, 1)); d++) {
        const Symbol *symbol = bare_variable(declaration->sizes[d]);
        if (symbol && strcmp(symbol->name, size) == 0)
            return (SizeUse){item->name, item->rank ? item->dims[d] : 1};
    }
    return (SizeUse){0};
}

static SizeUse first_use(Statements block, const DataSet *set, const char *size) {
    SizeUse use = {0};
    for (int i = 0; i < block.count && !use.variable; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        use = use_of(declaration, data_named(set, declaration->symbol->name), size);
    }
    return use;
}

/* Without this check, an old variable could set the size and a new one take the blame. */
static bool check_kept(Statements block, const DataSet *fitted, const DataSet *fresh,
                       const char *size, SizeUse now, Error *error) {
    for (int i = 0; i < block.count; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        const char *name = declaration->symbol->name;
        SizeUse before = use_of(declaration, data_named(fitted, name), size);
        if (!before.variable || before.extent == now.extent || data_named(fresh, name))
            continue;
        error_set(error, ERROR_DATA,
                  "the new %s makes %s %d, but %s is still the fit's, for which %s is %d; give new "
                  "values for both, or keep that size",
                  now.variable, size, now.extent, name, size, before.extent);
        return error_at_field(error, "data.%s", now.variable);
    }
    return true;
}

static size_t count_values(const DataItem *item) {
    size_t count = !item->problem;
    for (int d = 0; count > 0 && d < item->rank; d++)
        count *= (size_t)item->dims[d];
    return count;
}

/* With a row for each level, it is a row's place that ties it to its parameters. */
static bool check_order(const Declaration *declaration, const DataItem *before, const DataItem *now,
                        Error *error) {
    const Symbol *count = level_count(declaration);
    if (before->levels.count == 0 || !count || !is_sized_by(declaration, count) ||
        (count_values(before) == count_values(now) &&
         memcmp((const char *)before->values, now->values, count_values(now) * sizeof(double)) ==
             0))
        return true;
    error_set(error, ERROR_DATA,
              "%s has a row for each label, so the new rows must have the same labels as the "
              "fit's, in the same order",
              now->name);
    return error_at_field(error, "data.%s", now->name);
}

/* Numbers from JSON take over the headings and labels that still fit them. */
static void keep_labels(const DataItem *before, DataItem *now) {
    size_t count = count_values(now), n_codes = 0;
    if (now->columns.count > 0 || now->problem)
        return;
    if (now->rank == before->rank && (now->rank != 2 || now->dims[1] == before->dims[1]))
        now->columns = before->columns;
    for (size_t i = 0; i < count; i++)
        n_codes += now->values[i] >= 1 && now->values[i] <= (double)before->levels.count;
    if (n_codes == count)
        now->levels = before->levels;
}

bool overlay_data(Arena *arena, const StanProgram *program, const DataSet *fitted,
                  const DataSet *fresh, DataSet *result, Error *error) {
    Statements block = program->blocks[BLOCK_DATA];
    DataItem *items = ARENA_NEW(arena, DataItem, (size_t)block.count + 1);
    if (!items)
        return out_of_memory(error);
    size_t count = 0;
    for (int i = 0; i < block.count; i++) {
        const Symbol *symbol = block.items[i]->declaration.symbol;
        bool may_be_size = symbol->type.base == BASE_INT && type_is_scalar(symbol->type);
        SizeUse use = may_be_size ? first_use(block, fresh, symbol->name) : (SizeUse){0};
        if (use.variable && !check_kept(block, fitted, fresh, symbol->name, use, error))
            return false;
        const DataItem *now = data_named(fresh, symbol->name),
                       *before = data_named(fitted, symbol->name);
        if (now || (before && !use.variable))
            items[count++] = now ? *now : *before;
        if (!now || !before)
            continue;
        if (!check_order(&block.items[i]->declaration, before, now, error))
            return false;
        keep_labels(before, &items[count - 1]);
    }
    *result = (DataSet){items, count};
    return true;
}
