/* A request's headers and query parameters. */
#include "http/exchange.h"
#include "util/names.h"
#include "util/number.h"

#include <math.h>
#include <string.h>

const char *request_header(const Request *request, const char *name) {
    return MHD_lookup_connection_value(((const Exchange *)request)->connection, MHD_HEADER_KIND,
                                       name);
}

const char *request_parameter(const Request *request, const char *name) {
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(((const Exchange *)request)->connection,
                                      MHD_GET_ARGUMENT_KIND, name, strlen(name), &value,
                                      NULL) != MHD_YES)
        return NULL;
    return value ? value : "";
}

static bool read_parameter(const Request *request, const char *name, double min, double max,
                           bool whole, double *value, Error *error) {
    const char *text = request_parameter(request, name);
    if (!text || (number_read(text, value) && *value >= min && *value <= max &&
                  (!whole || *value == floor(*value))))
        return true;
    error_set(error, ERROR_INVALID, "%s must be a %snumber from %.15g to %.15g, but is '%.40s'",
              name, whole ? "whole " : "", min, max, text);
    return error_at_field(error, "%s", name);
}

bool request_number(const Request *request, const char *name, double min, double max, double *value,
                    Error *error) {
    return read_parameter(request, name, min, max, false, value, error);
}

bool request_count(const Request *request, const char *name, size_t min, size_t max, size_t *value,
                   Error *error) {
    double number = NAN;
    if (!read_parameter(request, name, (double)min, (double)max, true, &number, error))
        return false;
    if (!isnan(number))
        *value = (size_t)number;
    return true;
}

typedef struct {
    const char *const *known;
    size_t n_known;
    unsigned seen; /* a bit for each */
    Error *error;
    bool ok;
} QueryCheck;

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *value) {
    (void)kind, (void)value;
    QueryCheck *check = context;
    /* Browsers' scripts add "_" to defeat caches. */
    if (!*name || strcmp(name, "_") == 0)
        return MHD_YES;
    size_t place = names_find(check->known, check->n_known, name);
    if (place == check->n_known)
        check->ok = names_unknown(check->known, check->n_known, name, "parameter", check->error);
    else if (check->seen & 1U << place)
        check->ok = error_set(check->error, ERROR_INVALID,
                              "%s is given twice; a list takes commas, as in a,b", name);
    check->seen |= 1U << place;
    if (!check->ok)
        error_at_field(check->error, "%s", name);
    return check->ok ? MHD_YES : MHD_NO;
}

bool query_check(const Exchange *exchange, Error *error) {
    QueryCheck check = {.known = exchange->route->parameters, .error = error, .ok = true};
    while (check.known && check.known[check.n_known])
        check.n_known++;
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, check_parameter, &check);
    return check.ok;
}
