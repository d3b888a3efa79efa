/* Tuning a step size towards a mean acceptance (Hoffman and Gelman 2014, algorithms 4 and 5). */
#pragma once

#include "mcmc/hamiltonian.h"

typedef struct {
    double centre; /* the log step size that it is drawn towards */
    double gain;
    double max_log_step;
    double count, shortfall, log_average;
} DualAveraging;

/* The paper's gain; a lower one wanders less, and suits a start that is known to be good. */
#define DUAL_AVERAGING_GAIN 20.0

/* The paper's centre is ten times the initial step size. `max_step` may be infinite. */
DualAveraging dual_averaging_new(double centre_step, double gain, double max_step);
/* Returns the next step size to try. */
double dual_averaging_update(DualAveraging *, double target, double acceptance);
/* The step size to keep; the centre before any update. */
double dual_averaging_result(const DualAveraging *);
void dual_averaging_visit(DualAveraging *, Codec *);

typedef struct {
    const Metric *metric;
    Stride (*stride)(double step_size);
    double max_step;
    Particle *scratch; /* two of them */
} StepSearch;

/* Doubles or halves *step_size until the acceptance of one step from the chain's point crosses
 * 0.8. On failure it is left alone. */
bool step_size_search(Chain *, const StepSearch *, double *step_size, Error *);
