#include "lib/dist/registry.h"

#include "lib/dist/tables.h"
#include "lib/dist/univariate.h"

static const Family *const families[] = {&UNBOUNDED_FAMILY, &POSITIVE_FAMILY, &BOUNDED_FAMILY,
                                         &COUNT_FAMILY};
static const Functions *const tables[] = {&GLM_ROWS, &CATEGORICAL_ROWS, &GAUSSIAN_ROWS,
                                          &COVARIANCE_ROWS};

const Univariate *univariate_named(const char *name, size_t length) {
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (size_t i = 0; i < families[f]->count; i++) {
            const Univariate *d = &families[f]->items[i];
            if (d->name[0] == name[0] && strncmp(d->name, name, length) == 0 && !d->name[length])
                return d;
        }
    return NULL;
}

Functions distribution_find(Arena *arena, const char *name) {
    const char *suffix = strrchr(name, '_');
    const Univariate *d = suffix ? univariate_named(name, suffix - name) : NULL;
    for (Form form = 0; d && form < FORM_COUNT; form++) {
        const char *own = univariate_suffix(d, form);
        if (own && strcmp(own, suffix) == 0) {
            Function row = univariate_row(arena, d, form);
            return (Functions){arena_copy(arena, &row, sizeof row), 1};
        }
    }
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (size_t i = 0; i < tables[t]->count; i++) {
            const Function *row = &tables[t]->rows[i];
            size_t count = 0;
            while (row->name[0] == name[0] && i + count < tables[t]->count &&
                   strcmp(row[count].name, name) == 0)
                count++;
            if (count)
                return (Functions){row, count};
        }
    return (Functions){NULL, 0};
}

Functions distribution_all(Arena *arena) {
    LIST(Function) rows = {0};
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (size_t i = 0; i < families[f]->count; i++)
            for (Form form = 0; form < FORM_COUNT; form++)
                if (univariate_suffix(&families[f]->items[i], form))
                    LIST_PUSH(arena, rows, univariate_row(arena, &families[f]->items[i], form));
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (size_t i = 0; i < tables[t]->count; i++)
            LIST_PUSH(arena, rows, tables[t]->rows[i]);
    return (Functions){rows.items, rows.count};
}
