/* What a job has produced, apart from its draws. Reading is as in store/store.h. */
#pragma once

#include "diag/verdict.h"
#include "model/model.h"
#include "store/store.h"

/* The labels of a variable's indexes along one dimension; the last ones may have none. */
typedef struct {
    size_t variable, dimension;
    Names labels;
} LabelledDimension;

/* The columns of a job's draws: the sampler's, then the model's outputs. So cell i of a variable is
 * column `n_stats + first + i`. */
typedef struct {
    const char **stat_names; /* "lp__" first */
    size_t n_stats;
    Variable *variables;
    bool *saved; /* for each variable: whether `save` keeps its draws */
    size_t n_variables, n_outputs;
    size_t dim;
    LabelledDimension *labelled; /* in order */
    size_t n_labelled;
} JobLayout;

/* *layout is NULL until the model has been prepared, and for good if that failed. */
bool store_get_layout(Store *, int64_t job_key, Arena *, const JobLayout **layout, Error *);
/* Gives a layout from there the labels of these columns, which it may lack until then. */
bool store_get_labels(Store *, int64_t job_key, const JobLayout *, const size_t *columns,
                      size_t count, Arena *, Error *);
/* A column's index along the dimension, from 0; SIZE_MAX if it is of another variable. */
size_t layout_label_place(const JobLayout *, const LabelledDimension *, size_t column);
/* The variable that holds an output, by its place among the variables. */
size_t layout_variable_at(const JobLayout *, size_t output);
bool layout_saves_all(const JobLayout *);
/* Whether the sampler's columns are kept: they are, unless `save` drops every variable. */
bool layout_saves_stats(const JobLayout *);
/* The outputs that are parameters, which come first. */
size_t layout_parameter_count(const JobLayout *);
/* Writes an output's name, such as "m[2,1]", cut to fit. */
void layout_output_name(const JobLayout *, size_t output, char *name, size_t capacity);

enum { SUMMARY_QUANTILES = 3 };
extern const double summary_probabilities[SUMMARY_QUANTILES]; /* 0.05, 0.5 and 0.95 */

typedef struct {
    const char *code, *message;
} JobWarning;

typedef struct {
    ColumnSummary *columns; /* one for each output, saved or not */
    double *quantiles;      /* SUMMARY_QUANTILES for each output */
    size_t n_columns;
    JobWarning *warnings; /* none means that the verdict is "ok" */
    size_t n_warnings;
} JobSummary;

/* *summary is NULL until the job has ended, and for good if it has no layout or failed before its
 * first draw. A large job that is stopped ends at once, and its summary follows. */
bool store_get_summary(Store *, int64_t job_key, Arena *, const JobSummary **summary, Error *);
/* The same with only the rows of these outputs, in their order. One that is past the last gets a
 * row of zeros. */
bool store_get_summary_rows(Store *, int64_t job_key, const size_t *outputs, size_t count, Arena *,
                            const JobSummary **summary, Error *);
