#include "table/labels.h"

#include "table/declared.h"
#include "table/uses.h"

#include <string.h>

typedef struct {
    Names labels;
    const double *order; /* if not NULL, index i has the label whose code is order[i] */
    size_t count;        /* of indexes with a label */
    bool is_level, is_disputed;
    Names kept;
} Meaning;

typedef struct {
    const StanProgram *program;
    const DataSet *data;
    Meaning *of_size, *of_codes; /* by slot */
    Uses uses;
} Meanings;

static bool same_names(Names a, Names b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

/* Levels go before headings; two matrices of one width but different headings give none. */
static void offer(Meaning *meaning, Meaning offered) {
    if (meaning->count == 0 || (offered.is_level && !meaning->is_level))
        *meaning = offered;
    else if (offered.is_level == meaning->is_level &&
             (offered.is_disputed || !same_names(meaning->labels, offered.labels)))
        meaning->is_disputed = true;
}

static bool has_read_codes(const Meanings *meanings, const Symbol *count) {
    Statements block = meanings->program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        if (level_count(declaration) == count &&
            meanings->uses.by_slot[declaration->symbol->slot].is_read)
            return true;
    }
    return false;
}

/* Whether `count` is the length of some data that has as many rows as these codes. */
static bool counts_rows(const Meanings *meanings, const Symbol *count, const DataItem *codes) {
    Statements block = meanings->program->blocks[BLOCK_DATA];
    for (int i = 0; i < block.count; i++) {
        const Declaration *declaration = &block.items[i]->declaration;
        const DataItem *item = data_named(meanings->data, declaration->symbol->name);
        if (item && item->rank == 1 && item->dims[0] == codes->dims[0] &&
            is_sized_by(declaration, count))
            return true;
    }
    return false;
}

static bool is_in_order(const DataItem *item) {
    for (int i = 0; i < item->dims[0]; i++)
        if (item->values[i] != i + 1)
            return false;
    return true;
}

/* With a row for each level, `count` may number either. If no codes are read, results are in the
 * rows' order; if some are, and `count` also sizes the rows, only a result's indexes tell. */
static void learn_from_levels(Meanings *meanings, const Declaration *declaration,
                              const DataItem *item, const Symbol *count) {
    Meaning meaning = meanings->of_codes[declaration->symbol->slot];
    bool sizes_rows = item->rank == 1 && is_sized_by(declaration, count);
    bool has_row_each = sizes_rows || (item->rank == 1 && ((size_t)item->dims[0] == meaning.count ||
                                                           counts_rows(meanings, count, item)));
    if (has_row_each && !has_read_codes(meanings, count)) {
        meaning.order = item->values;
        meaning.count = (size_t)item->dims[0];
    } else if (sizes_rows && !is_in_order(item)) {
        meaning.is_disputed = true;
    }
    offer(&meanings->of_size[count->slot], meaning);
}

static void learn_from_item(Meanings *meanings, const Declaration *declaration,
                            const DataItem *item) {
    const Symbol *count = level_count(declaration);
    Meaning meaning = {.labels = item->levels, .count = item->levels.count, .is_level = true};
    if (item->levels.count > 0)
        meanings->of_codes[declaration->symbol->slot] = meaning;
    if (item->levels.count > 0 && count)
        learn_from_levels(meanings, declaration, item, count);
    bool is_matrix = type_rank(declaration->symbol->type) == 2;
    const Symbol *width = is_matrix ? bare_variable(declaration->sizes[1]) : NULL;
    if (width && item->columns.count > 0 && width != bare_variable(declaration->sizes[0]))
        offer(&meanings->of_size[width->slot],
              (Meaning){.labels = item->columns, .count = item->columns.count});
}

static Meaning *meaning_of_size(const Meanings *meanings, const Expr *size) {
    if (bare_variable(size))
        return &meanings->of_size[size->symbol->slot];
    bool is_max = size && size->kind == EXPR_CALL && size->n_args == 1 && size->callee.builtin &&
                  strcmp(size->callee.builtin->name, "max") == 0;
    const Symbol *codes = is_max ? bare_variable(size->args[0]) : NULL;
    return codes ? &meanings->of_codes[codes->slot] : NULL;
}

static Meaning *meaning_of_codes(const Meanings *meanings, const DataItem *codes) {
    int slot = 0;
    while (meanings->uses.by_slot[slot].codes != codes)
        slot++;
    return &meanings->of_codes[slot];
}

/* As in `int J = max(group);`. */
static void learn_from_statement(Meanings *meanings, const Stmt *statement) {
    const Symbol *target = NULL;
    const Meaning *meaning = NULL;
    if (statement->kind == STMT_DECLARE) {
        target = statement->declaration.symbol;
        meaning = meaning_of_size(meanings, statement->declaration.value);
    } else if (statement->kind == STMT_ASSIGN) {
        const Assignment *assignment = &statement->assignment;
        target = bare_variable(assignment->target);
        meaning = assignment->combine ? NULL : meaning_of_size(meanings, assignment->value);
    }
    if (target)
        meanings->of_size[target->slot] = meaning ? *meaning : (Meaning){0};
}

static bool keep(Arena *arena, Meaning *meaning) {
    if (meaning->kept.items)
        return true;
    const char **labels = ARENA_NEW(arena, const char *, meaning->count);
    for (size_t i = 0; labels && i < meaning->count; i++) {
        size_t place = meaning->order ? (size_t)meaning->order[i] - 1 : i;
        if (!(labels[i] = arena_printf(arena, "%s", meaning->labels.items[place])))
            return false;
    }
    meaning->kept = (Names){labels, meaning->count};
    return labels;
}

static bool label_variable(Arena *arena, const Meanings *meanings, const Declaration *declaration,
                           size_t v, JobLayout *layout) {
    for (int d = 0; d < layout->variables[v].rank; d++) {
        const DataItem *codes = meanings->uses.by_slot[declaration->symbol->slot].indexes[d];
        Meaning *meaning = codes ? meaning_of_codes(meanings, codes)
                                 : meaning_of_size(meanings, declaration->sizes[d]);
        if (!meaning || meaning->count == 0 || meaning->is_disputed)
            continue;
        LabelledDimension *grown =
            arena_resize(arena, layout->labelled, layout->n_labelled + 1, sizeof *grown);
        if (!grown || !keep(arena, meaning))
            return false;
        layout->labelled = grown;
        grown[layout->n_labelled++] = (LabelledDimension){v, (size_t)d, meaning->kept};
    }
    return true;
}

bool labels_attach(Arena *arena, const StanProgram *program, const DataSet *data,
                   JobLayout *layout) {
    bool has_table = false;
    for (size_t i = 0; i < data->count; i++)
        has_table |= data->items[i].columns.count > 0 || data->items[i].levels.count > 0;
    if (!has_table)
        return true;
    Meanings meanings = {program, data, ARENA_NEW(arena, Meaning, (size_t)program->n_slots),
                         .of_codes = ARENA_NEW(arena, Meaning, (size_t)program->n_slots)};
    size_t n_results = 0; /* the layout has them in the order declared */
    bool ok =
        meanings.of_size && meanings.of_codes && uses_find(arena, program, data, &meanings.uses);
    for (BlockKind block = BLOCK_DATA; block < BLOCK_COUNT; block++) {
        for (int i = 0; ok && block != BLOCK_MODEL && i < program->blocks[block].count; i++) {
            const Stmt *statement = program->blocks[block].items[i];
            const Declaration *declaration = &statement->declaration;
            const DataItem *item;
            if (block == BLOCK_DATA && (item = data_named(data, declaration->symbol->name)))
                learn_from_item(&meanings, declaration, item);
            else if (block == BLOCK_TRANSFORMED_DATA)
                learn_from_statement(&meanings, statement);
            else if (block >= BLOCK_PARAMETERS && statement->kind == STMT_DECLARE)
                ok = label_variable(arena, &meanings, declaration, n_results++, layout);
        }
    }
    return ok;
}
