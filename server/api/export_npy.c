/* GET /v1/jobs/{id}/draws.npy: doubles by (chain, draw, variable), in NumPy's format 1.0. */
#include "api/export.h"
#include "api/handlers.h"

#include <stdio.h>

/* The magic string, the version and the header's length come first. NumPy aligns the data to 64. */
enum { PREFIX_BYTES = 10, HEADER_BYTES = 192 - PREFIX_BYTES };

static bool prepare(Request *request, Export *export, Error *error) {
    (void)request, (void)error;
    export_cut_to_shortest(export, export->first_chain, export->end_chain);
    return true;
}

static void begin(const Export *export, Text *out) {
    static const unsigned char prefix[PREFIX_BYTES] = {0x93, 'N', 'U', 'M',          'P',
                                                       'Y',  1,   0,   HEADER_BYTES, 0};
    char header[HEADER_BYTES];
    snprintf(header, sizeof header,
             "{'descr': '<f8', 'fortran_order': False, 'shape': (%zu, %zu, %zu), }",
             export->end_chain - export->first_chain, export->limit, export->columns.count);
    text_add_bytes(out, prefix, sizeof prefix);
    text_printf(out, "%-*s\n", HEADER_BYTES - 1, header);
}

/* The store builds only where doubles are little-endian. */
static void write_row(const Export *export, const double *values, Text *out) {
    text_add_bytes(out, values, export->columns.count * sizeof *values);
}

bool draws_npy(Request *request, Error *error) {
    static const ExportForm form = {
        "application/octet-stream", begin, .row = write_row, .chain_end = "", .end = "",
        .prepare = prepare};
    return export_draws(request, &form, error);
}
