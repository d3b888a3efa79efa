/* The rows below the header become values. A table has one decimal mark; where its cells leave that
 * open, it is refused rather than guessed. */
#include "table/internal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The first cell of some kind. */
typedef struct {
    Place place;
    char text[40];
} Example;

typedef struct {
    Table *table;
    Sheet *sheet;
    char decimal;    /* known beforehand, or 0 */
    char shown;      /* by the cells so far, or 0 */
    bool has_groups; /* the other mark has been seen to part thousands */
    Example showing, ambiguous_point, ambiguous_comma, ambiguous_integer, total;
    size_t width, last_row, n_totals;
} Reader;

static void note(Example *example, Cell cell, Place place) {
    if (example->place.row)
        return;
    example->place = place;
    snprintf(example->text, sizeof example->text, "%s", cell.text);
}

static double settle(Reader *reader, const Binding *binding, CellNumber number, Cell cell,
                     Place place) {
    if (!number.mark || number.mark == reader->decimal)
        return number.value;
    if (reader->decimal && number.is_ambiguous)
        return round(1000 * number.value);
    if (reader->decimal)
        sheet_refuse(reader->sheet, place, "is \"%.60s\", but the decimal mark is \"%c\"",
                     cell.text, reader->decimal);
    if (number.is_ambiguous) {
        note(number.mark == '.' ? &reader->ambiguous_point : &reader->ambiguous_comma, cell, place);
        if (binding->declaration->symbol->type.base == BASE_INT)
            note(&reader->ambiguous_integer, cell, place);
        return number.value;
    }
    if (reader->shown && number.mark != reader->shown)
        sheet_refuse(reader->sheet, place,
                     "is \"%.60s\", but row %zu has \"%s\"; use one decimal mark throughout",
                     cell.text, reader->showing.place.row, reader->showing.text);
    reader->shown = number.mark;
    reader->has_groups |= number.is_grouped;
    note(&reader->showing, cell, place);
    return number.value;
}

static _Noreturn void refuse_text(const Reader *reader, const Binding *binding, Cell cell,
                                  Place place) {
    const char *advice = "text is taken only for data declared int<lower=1>";
    if (cell_is_missing(cell.text))
        advice = "Stan data has no missing values, so fill it in or remove the row";
    else if (takes_levels(binding->declaration))
        advice = "the training data had no labels for it";
    else if (strpbrk(cell_fold(reader->sheet->arena, cell.text), "0123456789"))
        advice = "write it plainly, as in -1234.5, with no unit, currency or percent sign";
    sheet_refuse(reader->sheet, place, "is \"%.60s\", but %s takes numbers; %s", cell.text,
                 binding->name, advice);
}

static _Noreturn void refuse_total(const Reader *reader) {
    sheet_refuse(reader->sheet, reader->total.place,
                 "is \"%s\", so the row looks like a sum of the others; remove it, or if it is "
                 "data, rename it",
                 reader->total.text);
}

static double read_cell(Reader *reader, const Binding *binding, Cell cell, Place place) {
    Levels *levels = binding->levels;
    CellNumber number;
    if (cell.length == 0 && reader->total.place.row == place.row)
        refuse_total(reader);
    if (cell.length == 0)
        sheet_refuse(reader->sheet, place,
                     "is empty; Stan data has no missing values, so fill it in or remove the row");
    if (levels && (levels->is_fixed || !cell_number(cell, &number) || isinf(number.value)))
        return levels_code(levels, reader->sheet, cell, place);
    if (levels && levels->n_numbers++ == 0)
        levels->first_number = place;
    if (!levels && !cell_number(cell, &number))
        refuse_text(reader, binding, cell, place);
    return settle(reader, binding, number, cell, place);
}

/* Sorting a sheet can move its header into the data. */
static void check_is_title(const Reader *reader, size_t row, const Cell *cells, size_t count) {
    const Table *table = reader->table;
    size_t n_numbers = 0;
    CellNumber number;
    if (count < reader->sheet->headings.count)
        return;
    for (size_t b = 0; b < table->bindings.count; b++) {
        const Binding *binding = &table->bindings.items[b];
        for (size_t k = 0; k < binding->n_columns; k++) {
            Cell cell = cells[binding->columns[k]];
            bool is_number = cell_number(cell, &number);
            if (!is_number && (!binding->levels || cell.length == 0))
                return;
            n_numbers += is_number;
        }
    }
    if (n_numbers > 0)
        sheet_refuse(reader->sheet, (Place){row, 0},
                     "starts what looks like data, above the header in row %zu; move or remove it",
                     reader->sheet->header_row);
}

static _Noreturn void refuse_surplus(const Reader *reader, Place place) {
    sheet_refuse(reader->sheet, place,
                 "is past the header's last column; a cell such as 1,234 needs quotes, or its "
                 "separator removed");
}

/* A delimiter inside a cell that has no quotes shifts the cells after it. Rows may end in one if
 * they all do. */
static void check_width(Reader *reader, size_t row, const Cell *cells, size_t count) {
    size_t n_headings = reader->sheet->headings.count;
    if (!reader->width)
        reader->width = MAX(count, n_headings);
    if (count >= n_headings && count < reader->width)
        refuse_surplus(reader, (Place){reader->table->runs.items[0].row, reader->width - 1});
    while (n_headings > 0 && !*reader->sheet->headings.items[n_headings - 1] &&
           count > reader->sheet->headings.count)
        n_headings--;
    for (size_t i = n_headings; i < count; i++)
        if (cells[i].length > 0 || i >= reader->width)
            refuse_surplus(reader, (Place){row, i});
}

static bool read_row(void *context, size_t row, const Cell *cells, size_t count) {
    Reader *reader = context;
    Table *table = reader->table;
    if (row < reader->sheet->header_row) {
        check_is_title(reader, row, cells, count);
        return true;
    }
    check_width(reader, row, cells, count);
    if (count == 1 && reader->sheet->headings.count > 1)
        sheet_refuse(
            reader->sheet, (Place){row, 1},
            "is empty, as the row has only \"%.60s\"; remove any notes from among the data",
            cells[0].text);
    for (size_t i = 0; i < count; i++) {
        if (cell_is_total(cells[i])) {
            note(&reader->total, cells[i], (Place){row, i});
            reader->n_totals++;
            break;
        }
    }
    for (size_t b = 0; b < table->bindings.count; b++) {
        Binding *binding = &table->bindings.items[b];
        LIST_RESERVE(table->lasting, binding->values, binding->n_columns);
        for (size_t k = 0; k < binding->n_columns; k++) {
            Place place = {row, binding->columns[k]};
            Cell cell = place.column < count ? cells[place.column] : (Cell){"", 0};
            double value = read_cell(reader, binding, cell, place);
            if (binding->rank > 0 || table->n_rows == 0)
                binding->values.items[binding->values.count++] = value;
            else if (value != binding->values.items[0])
                sheet_refuse(reader->sheet, place,
                             "differs from the rows above, but %s is declared as a single number",
                             binding->name);
        }
    }
    if (row != reader->last_row + 1 || table->n_rows == 0)
        LIST_PUSH(table->lasting, table->runs, (RowRun){table->n_rows, row});
    reader->last_row = row;
    table->n_rows++;
    return true;
}

static Reader read_rows(Table *table, char decimal) {
    table->n_rows = table->runs.count = 0;
    for (size_t b = 0; b < table->bindings.count; b++)
        table->bindings.items[b].values.count = 0;
    Reader reader = {table, &table->sheet, .decimal = decimal};
    sheet_visit(&table->sheet, read_row, &reader);
    return reader;
}

/* The first cell whose mark may part thousands, or NULL. */
static const Example *doubtful_cell(const Reader *reader) {
    const Example *example = &reader->ambiguous_point;
    if (reader->shown == '.' || (!reader->shown && reader->ambiguous_comma.place.row))
        example = &reader->ambiguous_comma;
    else if (!reader->shown && reader->sheet->delimiter != ';')
        example = &reader->ambiguous_integer;
    return example->place.row ? example : NULL;
}

void table_read_values(Table *table) {
    Sheet *sheet = &table->sheet;
    Reader reader = read_rows(table, table->request->decimal);
    if (table->n_rows == 0)
        trap_throw(table->scratch.budget->trap, ERROR_DATA, (Position){0},
                   "the table has no rows below its header, in row %zu", sheet->header_row);
    size_t total_row = reader.total.place.row;
    if (reader.n_totals == 1 && table->n_rows > 2 &&
        (total_row == reader.last_row || total_row == table->runs.items[0].row))
        refuse_total(&reader);
    const Example *doubtful = doubtful_cell(&reader);
    if (doubtful && reader.has_groups)
        read_rows(table, reader.shown);
    else if (doubtful)
        sheet_refuse(
            sheet, doubtful->place,
            "is \"%s\", which is ambiguous: the mark may start decimals or part thousands; "
            "give the decimal mark in the job, as \"decimal\": \".\" or \",\"",
            doubtful->text);
}
