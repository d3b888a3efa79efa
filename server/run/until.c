#include "run/until.h"

#include "run/job.h"
#include "run/judge.h"

#include <math.h>

/* A round adds half again, so all the summaries cost three times the last one. */
enum { GROWTH_DIVISOR = 2, LEAST_GROWTH = 50 };

int64_t until_ceiling(const JobSpec *spec, size_t row_size, const RunnerSettings *settings) {
    JobSpec trial = *spec;
    int64_t low = spec->draws, high = spec->until ? spec->until->max_draws : low;
    while (low < high) {
        Error error;
        trial.draws = high - (high - low) / 2;
        if (job_check_size(&trial, row_size, settings, &error))
            low = trial.draws;
        else
            high = trial.draws - 1;
    }
    return low;
}

int64_t until_round(const JobSpec *spec, int64_t ceiling, int64_t least) {
    int64_t draws = spec->draws;
    while (draws < least)
        draws += MAX(draws / GROWTH_DIVISOR, (int64_t)LEAST_GROWTH);
    return MIN(draws, ceiling);
}

/* The worst over the parameters; NaN if any is undefined. */
typedef struct {
    double ess, rhat;
} Standing;

static Standing take_standing(const JobLayout *layout, const JobSummary *summary) {
    Standing worst = {INFINITY, 0};
    size_t n_varying = 0;
    for (size_t output = 0; output < summary->n_columns; output++) {
        const ColumnSummary *column = &summary->columns[output];
        if (layout->variables[layout_variable_at(layout, output)].kind != VARIABLE_PARAMETER)
            break;
        if (column->is_constant) /* such as the diagonal of a correlation matrix */
            continue;
        if (isnan(column->ess_bulk) || isnan(column->ess_tail) || isnan(column->rhat))
            return (Standing){NAN, NAN};
        n_varying++;
        worst.ess = fmin(worst.ess, fmin(column->ess_bulk, column->ess_tail));
        worst.rhat = fmax(worst.rhat, column->rhat);
    }
    return n_varying < layout->dim ? (Standing){NAN, NAN} : worst;
}

bool until_is_met(const Until *until, const JobLayout *layout, const JobSummary *summary) {
    Standing worst = take_standing(layout, summary);
    return worst.ess >= until->ess && worst.rhat <= until->rhat;
}

bool until_warn(const JobSpec *spec, const JobLayout *layout, bool at_ceiling, Arena *arena,
                JobSummary *summary, Error *error) {
    Standing worst = take_standing(layout, summary);
    const char *standing =
        isnan(worst.ess) ? "some parameter has moved too little to have them"
                         : arena_printf(arena, "the least ESS is %.0f and the greatest R-hat %.4f",
                                        floor(worst.ess), worst.rhat);
    const char *cause = at_ceiling ? "The job has all the draws that until.max_draws and the "
                                     "daemon's limits allow; see to any other warning, then raise "
                                     "until.max_draws or thin."
                                   : "The job was stopped first; extend it to go on.";
    const char *message =
        standing ? arena_printf(arena,
                                "The target of until, an ESS of %g and an R-hat of %g, was not "
                                "reached: %s. %s",
                                spec->until->ess, spec->until->rhat, standing, cause)
                 : NULL;
    return message ? judge_add_warning((JobWarning){"until", message}, arena, summary, error)
                   : out_of_memory(error);
}
