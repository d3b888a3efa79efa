/* From a request to a checked job, and from what is stored of a job back to the same job. These
 * parse Stan: call them off the HTTP threads, on a stack of MODEL_STACK_BYTES. */
#pragma once

#include "mcmc/chain.h"
#include "spec/input.h"
#include "util/text.h"

/* A target for every parameter. */
typedef struct {
    double ess, rhat;
    int64_t max_draws; /* a chain */
} Until;

/* What makes a job a prediction; see spec/prediction.h. */
typedef struct {
    const char *id;    /* of the job whose draws it reads; NULL for a job that samples */
    int64_t key;       /* that job's; known only at submission */
    int64_t data_seed; /* that the draws' transformed data had */
    bool new_rows;     /* some array of the data is not what the draws were fitted to */
    bool new_density;  /* the data is not that of the posterior which the draws are from */
} SpecParent;

/* Immutable, and independent of the text that it came from. */
typedef struct {
    const StanProgram *program; /* with its `source` */
    DataSet data;               /* what the program declares, a built-in's defaults included */

    const SamplerSettings *sampler;
    int64_t chains, draws, thin;
    int64_t warmup; /* or WARMUP_AUTO */
    int64_t seed;
    InitKind init;
    const DataSet *inits; /* see spec_init */
    size_t n_inits;       /* 0, 1 for all chains, or one for each */
    int64_t report_every; /* 0 keeps no history */
    const char **save;    /* NULL for all; see spec_saves */
    const char **sorted_save;
    size_t n_save;
    const Until *until;      /* or NULL */
    double timeout_s, ttl_s; /* NaN for none */
    const char *label;       /* or NULL */
    SpecParent parent;

    /* The job as replies show it: every default filled in, and no data. */
    const char *json;
    Arena arena;
} JobSpec;

/* Makes every check that runs no Stan statement. The store is for models given by id. */
JobSpec *spec_read(const SpecRequest *, const SpecLimits *, Store *, Error *);
/* The same, from the request's root. Also says how the model was given. */
JobSpec *spec_read_root(const cJSON *root, const SpecRequest *, const SpecLimits *, Store *,
                        ModelInput *, Error *);
void spec_free(JobSpec *);
/* Writes what a spec keeps as its `json`. */
void spec_write(Text *, const JobSpec *, const ModelInput *);

/* A job is stored as three parts: `json`, `program->source` and these bytes, which are versioned
 * and exact. The caller frees `saved->bytes`. */
bool spec_save_data(const JobSpec *, Codec *saved, Error *);
JobSpec *spec_load(Store *, int64_t job_key, Error *);
/* The same, but it borrows the job's program, unless that is NULL. */
JobSpec *spec_load_parsed(Store *, int64_t job_key, const StanProgram *, Error *);

/* Changes the draws of a spec that nobody else has yet, and its `json` with them. */
bool spec_set_draws(JobSpec *, int64_t draws, Error *);

/* Turns a job's spec into that of a prediction from it, with the settings in `root`. */
bool spec_derive(JobSpec *, const cJSON *root, const ModelInput *, SpecParent, int64_t draws,
                 const SpecLimits *, Error *);
/* For ModelSettings. */
uint64_t spec_data_seed(const JobSpec *);

/* Whether the draws of a variable are kept. */
bool spec_saves(const JobSpec *, const char *variable);

#define SPEC_MAX_SEED 4294967295.0
/* For a request that gives none. */
int64_t spec_random_seed(void);

enum { SPEC_FIELD_SIZE = 32 };
/* The initial values of a chain, counted from 0, or NULL; and their field, for model_bind_init. */
const DataSet *spec_init(const JobSpec *, size_t chain, char field[SPEC_FIELD_SIZE]);
