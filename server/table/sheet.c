#include "table/sheet.h"

#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 100000, HEADER_ROWS = 100, CHUNK_BYTES = 16 << 10, HEADINGS_SHOWN = 12 };

const char *place_name(Arena *arena, Names headings, Place place) {
    bool named = place.column < headings.count && *headings.items[place.column];
    return arena_printf(arena, "row %zu, column %zu%s%.60s%s", place.row, place.column + 1,
                        named ? " (\"" : "", named ? headings.items[place.column] : "",
                        named ? "\")" : "");
}

void sheet_refuse(const Sheet *sheet, Place place, const char *format, ...) {
    Trap *trap = sheet->arena->budget->trap;
    bool is_below_header = sheet->header_row && place.row > sheet->header_row;
    const char *name =
        place_name(sheet->arena, is_below_header ? sheet->headings : (Names){0}, place);
    va_list arguments;
    va_start(arguments, format);
    error_vset(trap->error, ERROR_DATA, format, arguments);
    va_end(arguments);
    error_prepend(trap->error, "%s ", name);
    trap_rethrow(trap);
}

bool headings_append(Names headings, Error *error) {
    for (size_t i = 0; i < MIN(headings.count, HEADINGS_SHOWN); i++)
        error_append(error, "%s\"%.30s\"", i ? ", " : "; the table's columns are ",
                     headings.items[i]);
    return error_append(error, "%s", headings.count > HEADINGS_SHOWN ? " and more" : "");
}

void sheet_close(Sheet *sheet) {
    csv_free(&sheet->parser);
}

typedef struct {
    Sheet *sheet;
    RowVisitor *visit;
    void *context;
    bool is_search; /* for the header, when the delimiter may be wrong */
    bool checks_text, is_filled, follows_return, is_done;
    size_t row;
} Pass;

static bool is_clean(const char *at, const char *end) {
    if (memchr(at, '\0', (size_t)(end - at)))
        return false;
    for (uint64_t word; at < end;) {
        bool is_ascii = end - at >= 8 && (memcpy(&word, at, 8), !(word & 0x8080808080808080U));
        size_t length = is_ascii ? 8 : utf8_character(at, end);
        if (length == 0)
            return false;
        at += length;
    }
    return true;
}

static void take_cell(void *bytes, size_t length, void *context) {
    Pass *pass = context;
    Sheet *sheet = pass->sheet;
    const char *text = bytes;
    if (pass->is_done)
        return;
    if (sheet->cells.count == MOST_COLUMNS)
        trap_throw(sheet->arena->budget->trap, ERROR_LIMIT, (Position){0},
                   "row %zu has more than the %d columns allowed", pass->row, MOST_COLUMNS);
    if (pass->checks_text && !is_clean(text, text + length))
        sheet_refuse(
            sheet, (Place){pass->row, sheet->cells.count}, "%s; save the table as \"CSV UTF-8\"",
            memchr(text, '\0', length) ? "has a NUL byte, so is not UTF-8 text" : "is not UTF-8");
    length = cell_trim(&text, length);
    LIST_RESERVE(sheet->arena, sheet->letters, length + 1);
    *(char *)mempcpy(sheet->letters.items + sheet->letters.count, text, length) = '\0';
    sheet->letters.count += length + 1;
    LIST_PUSH(sheet->arena, sheet->cells, (Cell){.length = length});
    pass->is_filled |= length > 0;
}

static void end_row(int terminator, void *context) {
    Pass *pass = context;
    Sheet *sheet = pass->sheet;
    size_t count = sheet->cells.count;
    bool ends_crlf = count == 0 && terminator == '\n' && pass->follows_return;
    pass->follows_return = terminator == '\r';
    if (ends_crlf || pass->is_done)
        return;
    const char *text = sheet->letters.items;
    for (size_t i = 0; i < count; text += sheet->cells.items[i++].length + 1)
        sheet->cells.items[i].text = text;
    /* In a table of one column, "" is how a missing value differs from an empty row. */
    bool is_lone_gap = count == 1 && sheet->headings.count == 1 && pass->row > sheet->header_row;
    if (!pass->is_search && pass->row == sheet->header_row)
        /* From here a stray quote could swallow rows. */
        csv_set_opts(&sheet->parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    else if (pass->is_filled || (is_lone_gap && !pass->is_search))
        pass->is_done = !pass->visit(pass->context, pass->row, sheet->cells.items, count);
    sheet->cells.count = sheet->letters.count = 0;
    pass->is_filled = false;
    pass->row++;
}

static void run_pass(Pass pass, char delimiter) {
    Sheet *sheet = pass.sheet;
    Trap *trap = sheet->arena->budget->trap;
    const char *at = sheet->text.data, *end = at + sheet->text.size;
    pass.row = 1;
    pass.checks_text = !pass.is_search && !is_clean(at, end);
    sheet->cells.count = sheet->letters.count = 0;
    sheet_close(sheet);
    csv_init(&sheet->parser, CSV_REPALL_NL);
    csv_set_delim(&sheet->parser, (unsigned char)delimiter);
    csv_set_blk_size(&sheet->parser, CHUNK_BYTES);
    bool ok = true;
    for (size_t size; ok && at < end && !pass.is_done; at += size) {
        if (sheet->stop && *sheet->stop)
            trap_throw(trap, ERROR_STOPPED, (Position){0}, "the request was stopped");
        size = MIN((size_t)(end - at), CHUNK_BYTES);
        ok = csv_parse(&sheet->parser, at, size, take_cell, end_row, &pass) == size;
    }
    if (pass.is_done || (ok && csv_fini(&sheet->parser, take_cell, end_row, &pass) == 0))
        return;
    if (csv_error(&sheet->parser) != CSV_EPARSE)
        trap_throw(trap, ERROR_UNAVAILABLE, (Position){0}, "the daemon is out of memory");
    sheet_refuse(sheet, (Place){pass.row, sheet->cells.count},
                 "has a quote (\") that is out of place or never closed; a cell that holds one is "
                 "written in quotes, with its own doubled");
}

void sheet_visit(Sheet *sheet, RowVisitor *visit, void *context) {
    run_pass((Pass){.sheet = sheet, .visit = visit, .context = context}, sheet->delimiter);
}

typedef struct {
    Sheet *sheet;
    const Wanted *wanted;
    size_t n_wanted, *seen_in; /* the last row that had each */
    size_t n_rows, all_rows, best_weight;
    bool is_initial[UCHAR_MAX + 1]; /* of a wanted key */
    char delimiter;
} Search;

/* Wanted and Heading both start with their key. */
static int by_key(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool weigh_row(void *context, size_t row, const Cell *cells, size_t count) {
    Search *search = context;
    Sheet *sheet = search->sheet;
    size_t weight = 0;
    search->all_rows++;
    ArenaMark mark = arena_mark(sheet->arena);
    for (size_t i = 0; i < count; i++) {
        unsigned char initial = (unsigned char)*cells[i].text;
        if ((isdigit(initial) || initial == '-') && !search->is_initial[initial])
            continue; /* as most cells do; folding would keep that initial */
        const char *key = cell_fold(sheet->arena, cells[i].text);
        const Wanted *found =
            bsearch(&key, search->wanted, search->n_wanted, sizeof *found, by_key);
        if (found && search->seen_in[found - search->wanted] != search->all_rows) {
            search->seen_in[found - search->wanted] = search->all_rows;
            weight += found->weight;
        }
    }
    arena_release(sheet->arena, mark);
    bool is_wider = count > sheet->headings.count;
    if (weight > search->best_weight ||
        (weight == search->best_weight && is_wider && (weight == 0 || row <= sheet->header_row))) {
        const char **headings = ARENA_NEW(sheet->arena, const char *, count);
        for (size_t i = 0; i < count; i++)
            headings[i] = cell_compose(sheet->arena, cells[i].text);
        sheet->headings = (Names){headings, count};
        sheet->delimiter = search->delimiter;
        sheet->header_row = weight ? row : 0;
        search->best_weight = weight;
    }
    return ++search->n_rows < HEADER_ROWS;
}

static bool skip_row(void *context, size_t row, const Cell *cells, size_t count) {
    (void)context, (void)cells, (void)count;
    return row < HEADER_ROWS;
}

void sheet_find_header(Sheet *sheet, Wanted *wanted, size_t count) {
    qsort(wanted, count, sizeof *wanted, by_key);
    Search search = {sheet, wanted, count, .seen_in = ARENA_NEW(sheet->arena, size_t, count)};
    for (size_t i = 0; i < count; i++)
        search.is_initial[(unsigned char)*wanted[i].key] = true;
    /* A lone column goes with the first, so that its decimal commas part nothing. */
    for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
        search.delimiter = *delimiter;
        search.n_rows = 0;
        /* Under a delimiter that never comes, rows are as they were under the first. */
        if (*delimiter == '\t' || memchr(sheet->text.data, *delimiter, sheet->text.size))
            run_pass((Pass){sheet, weigh_row, &search, .is_search = true}, *delimiter);
    }
    if (!sheet->header_row) /* Another encoding is the likelier cause, if there is one. */
        sheet_visit(sheet, skip_row, NULL);
    sheet->by_key = ARENA_NEW(sheet->arena, Heading, sheet->headings.count);
    for (size_t i = 0; i < sheet->headings.count; i++)
        sheet->by_key[i] = (Heading){cell_fold(sheet->arena, sheet->headings.items[i]), i};
    qsort(sheet->by_key, sheet->headings.count, sizeof(Heading), by_key);
}

const Heading *sheet_headings_like(const Sheet *sheet, const char *key, size_t *count) {
    const Heading *all = sheet->by_key, *end = all + sheet->headings.count;
    const Heading *first = bsearch(&key, all, sheet->headings.count, sizeof *all, by_key);
    while (first && first > all && by_key(first - 1, &key) == 0)
        first--;
    for (*count = 0; first && first + *count < end && by_key(first + *count, &key) == 0;)
        ++*count;
    return first;
}
