#include "mcmc/split.h"

#include <math.h>

/* The most that a whole step may change the energy. A lower limit would block useful moves, since
 * steps that barely break it seldom lead back. */
#define WHOLE_STEP_ENERGY 7.0
/* The range within which the energy must stay over the parts of a step. */
#define SPLIT_STEP_ENERGY 2.0

enum { MAX_PARTS = 32, NO_PARTS = 0, FAILED = -1 };

/* The fewest parts, from `least` to `most`, that will do. The spare particle is then their end. */
static int find_parts(Integrator *integrator, Stride stride, const Particle *from, int least,
                      int most) {
    Particle *to = integrator->spare;
    for (int parts = least; parts <= most; parts *= 2) {
        Stride part = stride_part(stride, parts);
        double allowed = parts == 1 ? WHOLE_STEP_ENERGY : SPLIT_STEP_ENERGY;
        double low = from->energy, high = low;
        for (int i = 0; i < parts && high - low <= allowed; i++) {
            if (!leapfrog(integrator->chain, integrator->metric, part, i ? to : from, to,
                          integrator->error))
                return FAILED;
            integrator->steps++;
            low = MIN(low, to->energy);
            high = MAX(high, to->energy);
        }
        if (high - low <= allowed)
            return parts;
    }
    return NO_PARTS;
}

Split split_step(Integrator *integrator, Stride stride, const Particle *from, Particle *to) {
    if (!leapfrog(integrator->chain, integrator->metric, stride, from, to, integrator->error))
        return SPLIT_FAILED;
    integrator->steps++;
    double rise = to->energy - from->energy;
    if (!integrator->may_split || fabs(rise) <= WHOLE_STEP_ENERGY)
        return SPLIT_NEEDLESS;
    integrator->split_rise = MAX(integrator->split_rise, rise);
    int parts = find_parts(integrator, stride, from, 2, MAX_PARTS), parts_back = NO_PARTS;
    if (parts > 0) {
        Particle whole = *to;
        *to = *integrator->spare;
        *integrator->spare = whole;
        integrator->most_parts = MAX(integrator->most_parts, parts);
        parts_back = find_parts(integrator, stride_reversed(stride), to, 1, parts / 2);
    } else if (parts == NO_PARTS && rise <= DIVERGENT_ENERGY) {
        parts_back = find_parts(integrator, stride_reversed(stride), to, 2, MAX_PARTS);
    }
    if (parts == FAILED || parts_back == FAILED)
        return SPLIT_FAILED;
    return parts_back == NO_PARTS ? SPLIT_DONE : SPLIT_ONE_WAY;
}
