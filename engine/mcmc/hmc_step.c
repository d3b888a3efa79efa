#include "mcmc/hmc_step.h"

#include <math.h>

#define MAX_STEP 1e100
#define MIN_STEP 1e-100
#define EMA_WEIGHT 0.1
#define EMA_GAIN 0.1

void step_tuner_start(StepTuner *tuner, double step_size, int64_t length) {
    tuner->count = 0;
    tuner->length = length;
    tuner->averaging = dual_averaging_new(step_size, DUAL_AVERAGING_GAIN / 2, MAX_STEP);
    tuner->smoothed_acceptance = tuner->target_accept;
    tuner->log_step_sum = 0;
}

/* Steps that swing widely average to one that accepts well above the target, so the second half
 * starts again from that average, with a low gain. */
static double dual_averaging_step(StepTuner *tuner, double acceptance) {
    double next = dual_averaging_update(&tuner->averaging, tuner->target_accept, acceptance);
    if (tuner->count != tuner->length && tuner->count != tuner->length / 2)
        return next;
    next = dual_averaging_result(&tuner->averaging);
    tuner->averaging = dual_averaging_new(next, 0.4 / (1 - tuner->target_accept), MAX_STEP);
    return next;
}

/* It keeps the geometric mean of the last quarter. */
static double ema_step(StepTuner *tuner, double step_size, double acceptance) {
    tuner->smoothed_acceptance += EMA_WEIGHT * (acceptance - tuner->smoothed_acceptance);
    step_size *= exp(EMA_GAIN * (tuner->smoothed_acceptance - tuner->target_accept));
    step_size = fmax(MIN_STEP, fmin(step_size, MAX_STEP));
    int64_t quarter = (tuner->length + 3) / 4;
    if (tuner->count > tuner->length - quarter)
        tuner->log_step_sum += log(step_size);
    return tuner->count < tuner->length ? step_size : exp(tuner->log_step_sum / (double)quarter);
}

double step_tuner_update(StepTuner *tuner, double step_size, double acceptance) {
    if (tuner->method == STEP_FIXED)
        return step_size;
    tuner->count++;
    return tuner->method == STEP_EMA ? ema_step(tuner, step_size, acceptance)
                                     : dual_averaging_step(tuner, acceptance);
}

void step_tuner_visit(StepTuner *tuner, Codec *codec) {
    codec_i64(codec, &tuner->count);
    codec_i64(codec, &tuner->length);
    dual_averaging_visit(&tuner->averaging, codec);
    codec_double(codec, &tuner->smoothed_acceptance);
    codec_double(codec, &tuner->log_step_sum);
}
