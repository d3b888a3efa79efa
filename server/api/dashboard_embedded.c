/* The dashboard's files, from server/web. They hold nothing private, so they need no token. */
#include "api/handlers.h"
#include "base/embed.h"

#include <string.h>

// clang-format off
#define SCRIPTS(X) X(api) X(curl) X(dom) X(downloads) X(editor) X(format) X(job) X(list) X(main) \
    X(plots) X(submit) X(summary)
// clang-format on
#define EMBED_SCRIPT(name) EMBED(web_##name, "server/web/" #name ".js");
#define SCRIPT_ROW(name) {#name ".js", "text/javascript; charset=utf-8", web_##name},
#define EXAMPLE(name, after) EMBED_FILE("docs/examples/" name ".json") ".ascii \"" after "\"\n"

SCRIPTS(EMBED_SCRIPT)
EMBED(web_page, "server/web/index.html");
EMBED(web_style, "server/web/style.css");
EMBED(web_icon, "server/web/icon.svg");
// clang-format off
EMBED_FILES(web_examples, ".ascii \"[\"\n"
    EXAMPLE("eight_schools", ",") EXAMPLE("mh-normal", ",") EXAMPLE("mh-bivariate", ",")
    EXAMPLE("mh-gamma", ",") EXAMPLE("mh-gamma-custom", ",") EXAMPLE("mh-beta", ",")
    EXAMPLE("hmc-correlated", "]"));
// clang-format on

static const struct {
    const char *name, *type, *text;
} files[] = {{"style.css", "text/css; charset=utf-8", web_style},
             {"icon.svg", "image/svg+xml", web_icon},
             {"examples.json", "application/json", web_examples},
             SCRIPTS(SCRIPT_ROW)};

/* Plots are shown as images, from blobs. Trusted Types, with no policy, turn off innerHTML. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static bool reply_with(Request *request, const char *type, const char *text) {
    request->response.content_type = type;
    response_header(&request->response, "Content-Security-Policy", policy);
    text_add(&request->response.body, text);
    return true;
}

bool dashboard_page(Request *request, Error *error) {
    (void)error;
    return reply_with(request, "text/html; charset=utf-8", web_page);
}

bool dashboard_file(Request *request, Error *error) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(files[i].name, request->id) == 0)
            return reply_with(request, files[i].type, files[i].text);
    }
    return error_set(error, ERROR_NOT_FOUND, "the dashboard has no file %.100s", request->id);
}
