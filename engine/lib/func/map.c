/* reduce_sum and map_rect, as a plain sum and a plain map. */
#include "lib/func/rows.h"

static Value reduce_sum(const Call *call) {
    const Value *x = &call->args[0];
    check_real(call->g, "the grain size", call_real(call, 1), DOMAIN_POSITIVE);
    if (x->dims[0] == 0)
        return return_real(call, real_constant(0));
    Value *args = ARENA_NEW(call->arena, Value, call->n_args + 1);
    args[0] = *x;
    args[1] = value_scalar(call->arena, BASE_INT, real_constant(1));
    args[2] = value_scalar(call->arena, BASE_INT, real_constant(x->dims[0]));
    for (int i = 2; i < call->n_args; i++)
        args[i + 1] = call->args[i];
    return call->callback->invoke(call->callback, args);
}

static Value map_rect(const Call *call) {
    Graph *g = call->g;
    const Value *given = call->args;
    int n_jobs = given[1].dims[0];
    check_same_size(g, "the size of the job parameters", n_jobs, "the size of the real data",
                    given[2].dims[0]);
    check_same_size(g, "the size of the job parameters", n_jobs, "the size of the integer data",
                    given[3].dims[0]);
    Value *parts = ARENA_NEW(call->arena, Value, n_jobs);
    size_t total = 0;
    for (int job = 0; job < n_jobs; job++) {
        Value args[] = {given[0], value_element(&given[1], job), value_element(&given[2], job),
                        value_element(&given[3], job)};
        parts[job] = call->callback->invoke(call->callback, args);
        total += parts[job].size;
        graph_tick(g);
    }
    if (total > INT32_MAX)
        graph_fail(g, "the result is too large");
    Value result = result_new(call, (int[]){(int)total});
    for (int job = 0, at = 0; job < n_jobs; job++)
        for (int i = 0; i < parts[job].size; i++)
            result.cells[at++] = parts[job].cells[i];
    return result;
}

#define REDUCTION "real(function<real(T[], int, int, ...)>, T[], int, ...)"

static const Function rows[] = {
    {"reduce_sum", REDUCTION, reduce_sum, NULL, NULL},
    {"reduce_sum_static", REDUCTION, reduce_sum, NULL, NULL},
    {"map_rect",
     "vector(function<vector(vector, vector, data real[], data int[])>, vector, vector[], "
     "data real[,], data int[,])",
     map_rect, NULL, NULL},
};

const Functions map_functions = {rows, COUNT_OF(rows)};
