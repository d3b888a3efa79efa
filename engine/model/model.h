/* A Stan program bound to its data and prepared for sampling. Errors that have a position come
 * with the source line. Call these, and a model's targets, on a stack of MODEL_STACK_BYTES. */
#pragma once

#include "base/printer.h"
#include "lang/ast.h"
#include "mcmc/target.h"
#include "model/data.h"

#include <stdatomic.h>

#define MODEL_STACK_BYTES ((size_t)64 << 20)

typedef struct {
    size_t memory;           /* bytes, for preparing the model and again for each target */
    int recursion;           /* nested calls of user functions */
    const atomic_bool *stop; /* when raised, all work ends soon with ERROR_STOPPED; may be NULL */
    MemoryPool *pool;        /* that the memory also comes from; may be NULL */
} ModelLimits;

typedef struct {
    ModelLimits limits;
    uint64_t seed;            /* for transformed data */
    bool spaces[SPACE_COUNT]; /* those that will be sampled or optimised; others work, slowly */
    bool is_prediction;       /* its outputs are of points that its density has never seen */
    ModelProposal proposal;
    Printer printer; /* may be zeroed */
    /* If set, called once the data are copied, so that they need not outlast the compiler's peak.
     */
    void (*release_data)(void *owner);
    void *data_owner;
} ModelSettings;

typedef enum { VARIABLE_PARAMETER, VARIABLE_TRANSFORMED, VARIABLE_GENERATED } VariableKind;

/* A variable's cells stand in a row of outputs from `first`, column-major: first index fastest. */
typedef struct {
    const char *name;
    VariableKind kind;
    bool is_integer;
    int rank;
    const int *dims;
    size_t first, count;
} Variable;

typedef struct {
    const Variable *variables;
    size_t n_variables, n_outputs;
    size_t dim, declared_dim;
} ModelLayout;

/* Checks for submission. They run no statement, and are bounded by the limits. */
bool model_check_data(const StanProgram *, const DataSet *, const ModelLimits *, Error *);
/* Names only; `field` is their place in the request, such as "init[2]". */
bool model_check_init(const StanProgram *, const DataSet *init, const char *field, Error *);
bool model_check_proposal(const StanProgram *, const ModelProposal *, Error *);
/* Fails, naming it, if a free move in SPACE_DECLARED never lands on some parameter's type. */
bool model_check_free_moves(const StanProgram *, Error *);

/* Immutable, and shared by its targets across threads. */
typedef struct Model Model;

/* Borrows the program, the stop flag and the printer's context; copies the rest. */
Model *model_new(const StanProgram *, const DataSet *, const ModelSettings *, Error *);
void model_free(Model *);

const ModelLayout *model_layout(const Model *);
/* Bytes that the model holds. */
size_t model_memory(const Model *);

/* Whether that space's density and outputs are compiled, rather than interpreted at each point. */
bool model_is_compiled(const Model *, Space);

/* Fills `declared_dim` values for Target.unconstrain, with NaN for the parameters left out. */
bool model_bind_init(const Model *, const DataSet *init, const char *field, double *declared,
                     Error *);

/* Whether draws from `fitted` may go through the generated quantities of `updated`, the same
 * program on other data: the parameters must keep their shapes and their meaning. `declared` is
 * one of the draws. `varied` is data that the user vouches for, though the density reads it. */
bool model_check_prediction(const Model *fitted, const Model *updated, const double *declared,
                            Names varied, Error *);
/* For two such models: whether the new data is part of the density, as it is at that draw. */
bool model_compare_densities(const Model *fitted, const Model *updated, const double *declared,
                             bool *differ, Error *);

/* Borrows the model. Any thread may use a target, one at a time. */
Target *model_target_new(const Model *, Error *);
