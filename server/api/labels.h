/* The labels of a job's columns, which are users' text, in each form of reply. */
#pragma once

#include "store/results.h"
#include "util/text.h"

enum { LABEL_SIZE = 4096 };

/* The labels of a column's indexes, joined by ", " in `label`; NULL if it has none. */
const char *column_label(const JobLayout *, size_t column, char label[LABEL_SIZE]);

/* As a CSV field that no spreadsheet takes for a formula. NULL is an empty field. */
void label_write_csv(Text *, const char *label);

/* Columns that it takes on a terminal. NULL takes none. */
int label_width(const char *label);
/* Padded to a width, with spaces for control characters. */
void label_write_text(Text *, const char *label, int width);
