#include "spec/spec.h"

JobSpec *spec_load(Store *store, int64_t job_key, Error *error) {
    Arena arena = {0};
    Bytes json, source, data;
    bool ok = store_get_part(store, job_key, PART_SPEC, &arena, &json, error) &&
              store_get_part(store, job_key, PART_PROGRAM, &arena, &source, error) &&
              store_get_part(store, job_key, PART_DATA, &arena, &data, error) &&
              ((json.data && source.data && data.data) ||
               error_set(error, ERROR_INTERNAL, "part of the stored job is missing"));
    JobSpec *spec = ok ? spec_restore(json.data, source.data, data, error) : NULL;
    arena_free(&arena);
    return spec;
}
