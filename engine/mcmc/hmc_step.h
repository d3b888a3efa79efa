/* Tuning HMC's step size over a stretch of iterations with a fixed metric. */
#pragma once

#include "mcmc/step_size.h"

typedef enum { STEP_DUAL_AVERAGING, STEP_EMA, STEP_FIXED } StepAdaptation;

typedef struct {
    StepAdaptation method;
    double target_accept;
    /* Saved. */
    int64_t count, length;
    DualAveraging averaging;
    double smoothed_acceptance, log_step_sum;
} StepTuner;

void step_tuner_start(StepTuner *, double step_size, int64_t length);
/* Returns the next step size; after `length` calls, the one to keep. */
double step_tuner_update(StepTuner *, double step_size, double acceptance);
void step_tuner_visit(StepTuner *, Codec *);
