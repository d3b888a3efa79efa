#include "mcmc/scout.h"

#include "mcmc/mode.h"
#include "mcmc/start.h"

#include <math.h>

enum { MAX_CLIMBS = 64 };
/* No climb begins once both of these are spent. */
#define SURVEY_GRADIENTS 1500
#define SURVEY_OPERATIONS 2e7

/* Log densities this close belong to one summit, or to mirror images of it. */
#define SAME_HEIGHT 0.01
/* A summit this far under the highest, and 0.5 more for each dimension, may matter. */
#define HIGH_ENOUGH 4

typedef struct {
    Rng rng; /* from which the start that led here is drawn */
    double height;
    int visits;
} Summit;

static bool climb_from_new_start(Chain *chain, ModeSearch *search, Error *error) {
    if (!start_find(chain, error) ||
        !mode_search(chain->target, chain->space, chain->point.x, search, error))
        return false;
    chain->gradients += search->gradients;
    return true;
}

static bool survey(Chain *chain, Summit *summits, size_t *count, Error *error) {
    /* A step of L-BFGS has a cost of its own. */
    double cost = MAX(chain->target->gradient_cost, 100 * (double)chain->dim + 1000);
    double limit = (double)chain->gradients + MAX(SURVEY_GRADIENTS, SURVEY_OPERATIONS / cost);
    for (int i = 0; i < MAX_CLIMBS && (double)chain->gradients < limit; i++) {
        Rng rng = chain->rng;
        ModeSearch search;
        if (!climb_from_new_start(chain, &search, error))
            return false;
        if (!search.converged)
            continue;
        size_t k = 0;
        while (k < *count && fabs(summits[k].height - search.log_density) > SAME_HEIGHT)
            k++;
        if (k == *count)
            summits[(*count)++] = (Summit){rng, search.log_density, 0};
        summits[k].visits++;
    }
    return true;
}

static const Summit *rarest_high_summit(const Summit *summits, size_t count, size_t dim) {
    const Summit *choice = summits;
    for (size_t k = 1; k < count; k++)
        if (summits[k].height > choice->height)
            choice = &summits[k];
    double lowest = choice->height - HIGH_ENOUGH - 0.5 * (double)dim;
    for (size_t k = 0; k < count; k++)
        if (summits[k].height > lowest && summits[k].visits < choice->visits)
            choice = &summits[k];
    return choice;
}

bool scout_start(Chain *chain, Error *error) {
    Summit summits[MAX_CLIMBS];
    size_t count = 0;
    if (!survey(chain, summits, &count, error))
        return false;
    if (count == 0)
        return start_find(chain, error);
    Rng onward = chain->rng;
    chain->rng = rarest_high_summit(summits, count, chain->dim)->rng;
    ModeSearch search;
    bool climbed = climb_from_new_start(chain, &search, error);
    chain->rng = onward;
    Point *point = &chain->point;
    return climbed && chain_density(chain, point->x, &point->lp, point->gradient, error) == EVAL_OK;
}
