#include "api/labels.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

const char *column_label(const JobLayout *layout, size_t column, char label[LABEL_SIZE]) {
    size_t length = 0;
    for (size_t i = 0; i < layout->n_labelled && length < LABEL_SIZE; i++) {
        const LabelledDimension *labelled = &layout->labelled[i];
        size_t index = layout_label_place(layout, labelled, column);
        if (index == SIZE_MAX)
            continue;
        if (index >= labelled->labels.count)
            return NULL;
        length += (size_t)snprintf(label + length, LABEL_SIZE - length, "%s%s", length ? ", " : "",
                                   labelled->labels.items[index]);
    }
    return length ? label : NULL;
}

/* A spreadsheet that splits at semicolons or tabs sees no quotes here, so a cell may start after
 * any of them. */
void label_write_csv(Text *out, const char *label) {
    if (!label)
        return;
    text_add_char(out, '"');
    for (bool starts_cell = true; *label; label++) {
        if (starts_cell && strchr("=+-@", *label))
            text_add_char(out, '\'');
        if (*label == '"')
            text_add_char(out, '"');
        text_add_char(out, *label);
        starts_cell = strchr(";\t\r\n", *label) || (starts_cell && strchr(" \"", *label));
    }
    text_add_char(out, '"');
}

/* Writes nothing if `out` is NULL. */
static int write_plain(Text *out, const char *label) {
    int width = 0;
    utf8proc_int32_t character;
    for (utf8proc_ssize_t length;
         label && *label &&
         (length = utf8proc_iterate((const utf8proc_uint8_t *)label, -1, &character)) > 0;
         label += length) {
        bool is_control = utf8proc_category(character) == UTF8PROC_CATEGORY_CC;
        width += is_control ? 1 : utf8proc_charwidth(character);
        if (out)
            text_add_bytes(out, is_control ? " " : label, is_control ? 1 : (size_t)length);
    }
    return width;
}

int label_width(const char *label) {
    return write_plain(NULL, label);
}

void label_write_text(Text *out, const char *label, int width) {
    int used = write_plain(out, label);
    text_add_spaces(out, width - used);
}
