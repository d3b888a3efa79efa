/* The samplers on offer: their settings, what they need of a model, and the columns they add. */
#pragma once

#include "base/option.h"
#include "mcmc/target.h"

/* The start of every method's own settings struct. Allocate `sampler_options.size` zeroed bytes
 * and fill them as base/option.h says; with option_defaults alone they are the default sampler. */
typedef struct {
    int method;
} SamplerSettings;

/* Everything under a job's `sampler`: `method`, whose choice brings that method's options. */
extern const OptionTable sampler_options;

typedef enum {
    INIT_RANDOM, /* or from given values */
    INIT_MAP,    /* the first chain at the mode, the others dispersed around it */
} InitKind;

/* For ModelSettings, and for the checks at submission. */
typedef struct {
    Space space;              /* the one that the chains move in */
    bool gradient;            /* whether transitions use gradients */
    bool spaces[SPACE_COUNT]; /* all that will be sampled or optimised */
    ModelProposal proposal;   /* borrows from the settings */
} SamplerNeeds;

/* When `space` is SPACE_DECLARED, the program must pass model_check_free_moves. */
SamplerNeeds sampler_needs(const SamplerSettings *, InitKind);

const char *sampler_name(const SamplerSettings *);

typedef struct {
    const char *name;
    bool is_integer;
} SamplerColumn;

enum { SAMPLER_MAX_COLUMNS = 8 };

/* The columns that stand before Target.outputs in a draw's row, lp__ first. Static. */
const SamplerColumn *sampler_columns(const SamplerSettings *, size_t *count);
