/* A summary as JSON, CSV and text. */
#include "api/handlers.h"
#include "api/labels.h"
#include "api/summary.h"
#include "util/json.h"
#include "util/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A row's statistics are mean, sd and mcse_mean, the quantiles, then ess_bulk, ess_tail and rhat.
 */
enum { BEFORE_QUANTILES = 3, AFTER_QUANTILES = 3, TEXT_WIDTH = 100 };
enum { MOST_STATISTICS = BEFORE_QUANTILES + MOST_QUANTILES + AFTER_QUANTILES };

typedef struct {
    char names[MOST_STATISTICS][NUMBER_BYTES];
    size_t count;
} Headings;

static void name_statistics(const SummaryTable *table, Headings *headings) {
    static const char *const fixed[] = {"mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat"};
    headings->count = COUNT_OF(fixed) + table->n_quantiles;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        snprintf(headings->names[i < BEFORE_QUANTILES ? i : i + table->n_quantiles], NUMBER_BYTES,
                 "%s", fixed[i]);
    for (size_t q = 0; q < table->n_quantiles; q++)
        snprintf(headings->names[BEFORE_QUANTILES + q], NUMBER_BYTES, "q%.14g",
                 100 * table->probabilities[q]);
}

static double statistic(const SummaryTable *table, size_t row, size_t place) {
    const ColumnSummary *of = &table->rows[row];
    const double fixed[] = {of->mean, of->sd, of->mcse_mean, of->ess_bulk, of->ess_tail, of->rhat};
    if (place < BEFORE_QUANTILES)
        return fixed[place];
    if (place >= BEFORE_QUANTILES + table->n_quantiles)
        return fixed[place - table->n_quantiles];
    return table->quantiles[row * table->n_quantiles + place - BEFORE_QUANTILES];
}

static const char *kind_name(const JobLayout *layout, size_t column) {
    static const char *const kinds[] = {[VARIABLE_PARAMETER] = "parameter",
                                        [VARIABLE_TRANSFORMED] = "transformed",
                                        [VARIABLE_GENERATED] = "generated"};
    if (column < layout->n_stats)
        return "sampler";
    return kinds[layout->variables[layout_variable_at(layout, column - layout->n_stats)].kind];
}

static const char *verdict(const SummaryTable *table) {
    return table->stored->n_warnings > 0 ? "warning" : "ok";
}

void summary_write_json(Text *out, const char *key, const SummaryTable *table) {
    Headings headings;
    name_statistics(table, &headings);
    json_begin_object(out, key);
    json_string(out, "verdict", verdict(table));
    json_begin_array(out, "warnings");
    for (size_t i = 0; i < table->stored->n_warnings; i++)
        api_write_warning(out, table->stored->warnings[i].code, table->stored->warnings[i].message);
    json_end_array(out);
    json_begin_array(out, "variables");
    for (size_t row = 0; row < table->columns.count; row++) {
        char name[COLUMN_NAME_SIZE], label[LABEL_SIZE];
        json_begin_object(out, NULL);
        json_string(out, "name", column_name(table->layout, table->columns.items[row], name));
        if (column_label(table->layout, table->columns.items[row], label))
            json_string(out, "label", label);
        json_string(out, "kind", kind_name(table->layout, table->columns.items[row]));
        for (size_t i = 0; i < headings.count; i++)
            json_statistic(out, headings.names[i], statistic(table, row, i));
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

void summary_write_lone_row(Text *out, const char *name, const char *warning,
                            const SummaryTable *table) {
    Headings headings;
    name_statistics(table, &headings);
    json_begin_object(out, NULL);
    json_string(out, "name", name);
    json_string(out, "kind", "generated");
    for (size_t i = 0; i < headings.count; i++)
        json_statistic(out, headings.names[i], statistic(table, 0, i));
    if (warning)
        json_string(out, "warning", warning);
    json_end_object(out);
}

void summary_write_csv(Text *out, const SummaryTable *table) {
    Headings headings;
    name_statistics(table, &headings);
    bool has_labels = table->layout->n_labelled > 0;
    text_add(out, has_labels ? "name,label,kind" : "name,kind");
    for (size_t i = 0; i < headings.count; i++)
        text_printf(out, ",%s", headings.names[i]);
    text_add_char(out, '\n');
    for (size_t row = 0; row < table->columns.count; row++) {
        column_write_csv(out, table->layout, table->columns.items[row]);
        if (has_labels) {
            char label[LABEL_SIZE];
            text_add_char(out, ',');
            label_write_csv(out, column_label(table->layout, table->columns.items[row], label));
        }
        text_add_char(out, ',');
        text_add(out, kind_name(table->layout, table->columns.items[row]));
        for (size_t i = 0; i < headings.count; i++) {
            text_add_char(out, ',');
            if (!isnan(statistic(table, row, i)))
                text_add_number(out, statistic(table, row, i));
        }
        text_add_char(out, '\n');
    }
}

/* Mean, sd and quantiles go to the third digit of the sd, so that 1000.12 +- 0.05 shows its
 * spread; but they keep three digits of their own where a heavy tail inflates the sd. */
static int round_statistic(const SummaryTable *table, size_t row, size_t place, char *cell) {
    double value = statistic(table, row, place), sd = table->rows[row].sd;
    size_t first_ess = BEFORE_QUANTILES + table->n_quantiles;
    if (isnan(value))
        return snprintf(cell, NUMBER_BYTES, "-");
    if (!isfinite(value) || value == 0)
        return (int)number_format(cell, value);
    if (place >= first_ess && value < 1e15)
        return (int)number_format_fixed(cell, value, place == first_ess + 2 ? 3 : 0);
    int exponent = (int)floor(log10(fabs(value))), digits = 3;
    if (place == BEFORE_QUANTILES - 1)
        digits = 2;
    else if (table->rows[row].is_constant)
        digits = 6;
    else if (isfinite(sd) && sd > 0)
        digits = MIN(MAX(3, exponent - (int)floor(log10(sd)) + 3), 15);
    if (exponent < -5 || exponent > 9)
        return snprintf(cell, NUMBER_BYTES, "%.*e", digits - 1, value);
    return (int)number_format_fixed(cell, value, MAX(digits - 1 - exponent, 0));
}

/* Lines after the first quote a program, and stay as they are. */
static void write_wrapped(Text *out, const char *words) {
    for (size_t used = 0; *words && *words != '\n'; words += strspn(words, " ")) {
        size_t length = strcspn(words, " \n");
        if (used == 0 || used + 1 + length > TEXT_WIDTH) {
            text_add(out, "\n ");
            used = 1;
        }
        text_add_char(out, ' ');
        text_add_bytes(out, words, length);
        used += 1 + length;
        words += length;
    }
    text_add(out, words);
    text_add_char(out, '\n');
}

static void write_label(Text *out, const char *label, int width) {
    if (width > 0) {
        text_add(out, "  ");
        label_write_text(out, label, width);
    }
}

void summary_write_text(Text *out, const SummaryTable *table) {
    Headings headings;
    name_statistics(table, &headings);
    char name[COLUMN_NAME_SIZE], cell[NUMBER_BYTES], label[LABEL_SIZE];
    int name_width = (int)strlen("name"), widest_label = 0, widths[MOST_STATISTICS] = {0};
    for (size_t i = 0; i < headings.count; i++)
        widths[i] = (int)strlen(headings.names[i]);
    for (size_t row = 0; row < table->columns.count; row++) {
        int length = (int)strlen(column_name(table->layout, table->columns.items[row], name));
        name_width = MAX(name_width, length);
        length = label_width(column_label(table->layout, table->columns.items[row], label));
        widest_label = MAX(widest_label, length ? MAX(length, label_width("label")) : 0);
        for (size_t i = 0; i < headings.count; i++) {
            length = round_statistic(table, row, i, cell);
            widths[i] = MAX(widths[i], length);
        }
    }
    text_printf(out, "%-*s", name_width, "name");
    write_label(out, "label", widest_label);
    for (size_t i = 0; i < headings.count; i++)
        text_printf(out, "  %*s", widths[i], headings.names[i]);
    for (size_t row = 0; row < table->columns.count; row++) {
        text_add_char(out, '\n');
        label_write_text(out, column_name(table->layout, table->columns.items[row], name),
                         name_width);
        write_label(out, column_label(table->layout, table->columns.items[row], label),
                    widest_label);
        for (size_t i = 0; i < headings.count; i++) {
            text_add_spaces(out, 2 + widths[i] - round_statistic(table, row, i, cell));
            text_add(out, cell);
        }
    }
    text_printf(out, "\n\nverdict: %s\n", verdict(table));
    for (size_t i = 0; i < table->stored->n_warnings; i++) {
        text_printf(out, "\n%s:", table->stored->warnings[i].code);
        write_wrapped(out, table->stored->warnings[i].message);
    }
}
