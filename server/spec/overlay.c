#include "spec/overlay.h"

#include "util/memory.h"

#include <string.h>

const DataItem *overlay_find(const DataSet *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->items[i].name, name) == 0)
            return &set->items[i];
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
        const Expr *expr = declaration->sizes[d];
        if (expr->kind == EXPR_VARIABLE && strcmp(expr->symbol->name, size) == 0)
            return (SizeUse){item->name, item->rank ? item->dims[d] : 1};
    }
    return (SizeUse){0};
}

static SizeUse first_use(Statements block, const DataSet *set, const char *size) {
    SizeUse use = {0};
    for (int i = 0; i < block.count && !use.variable; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        use = use_of(declaration, overlay_find(set, declaration->symbol->name), size);
    }
    return use;
}

/* Without this check, an old variable could set the size and a new one take the blame. */
static bool check_kept(Statements block, const DataSet *fitted, const DataSet *fresh,
                       const char *size, SizeUse now, Error *error) {
    for (int i = 0; i < block.count; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        const char *name = declaration->symbol->name;
        SizeUse before = use_of(declaration, overlay_find(fitted, name), size);
        if (!before.variable || before.extent == now.extent || overlay_find(fresh, name))
            continue;
        error_set(error, ERROR_DATA,
                  "the new %s makes %s %d, but %s is still the fit's, for which %s is %d; give new "
                  "values for both, or keep that size",
                  now.variable, size, now.extent, name, size, before.extent);
        return error_at_field(error, "data.%s", now.variable);
    }
    return true;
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
        const DataItem *item = overlay_find(fresh, symbol->name);
        if (!item && !use.variable)
            item = overlay_find(fitted, symbol->name);
        if (item)
            items[count++] = *item;
    }
    *result = (DataSet){items, count};
    return true;
}
