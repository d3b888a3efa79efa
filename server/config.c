#include "config.h"

#include "util/names.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MEGABYTE ((size_t)1 << 20)

typedef enum {
    SETTING_TEXT,    /* const char * */
    SETTING_COUNT,   /* size_t */
    SETTING_BYTES,   /* size_t */
    SETTING_SECONDS, /* double */
} SettingType;

typedef struct {
    const char *name, *argument;
    SettingType type;
    size_t offset;
    double min, max;
    const char *help;
} Setting;

#define TEXT(name, argument, field) name, argument, SETTING_TEXT, offsetof(Config, field), 0, 0
#define COUNT(name, field, max) name, "N", SETTING_COUNT, offsetof(Config, field), 1, max
#define BYTES(name, field, max) name, "SIZE", SETTING_BYTES, offsetof(Config, field), 1, max
#define SECONDS(name, field) name, "SECONDS", SETTING_SECONDS, offsetof(Config, field), 0.01, 1e6

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "max_values is set as a size_t");

static const Setting settings[] = {
    {TEXT("listen", "HOST:PORT", http.listen), "address to serve; port 0 picks a free one"},
    {TEXT("db", "FILE|URL", runner.database), "SQLite file, created if need be, or postgres://..."},
    {"workers", "N", SETTING_COUNT, offsetof(Config, runner.workers), 0, 1024,
     "threads that run chains; 0 serves the API only"},
    {"lease", "SECONDS", SETTING_SECONDS, offsetof(Config, runner.lease_s), 0.5, 3600,
     "silence after which other daemons take its jobs"},
    {TEXT("token-file", "FILE", token_file), "holds the bearer token; required beyond loopback"},
    {TEXT("tls-cert", "FILE", tls_cert_file), "certificate chain in PEM, to serve HTTPS"},
    {TEXT("tls-key", "FILE", tls_key_file), "its private key in PEM"},
    {COUNT("http-threads", http.threads, 64), "threads that serve connections"},
    {COUNT("max-connections", http.max_connections, 1e6), "open connections"},
    {BYTES("max-body", http.max_body, INT_MAX), "a request's body"},
    {BYTES("reply-memory", http.reply_memory, 1e15), "memory for replies that are being read"},
    {BYTES("json-memory", json_memory, 1e15), "memory for reading one JSON text"},
    {COUNT("max-nesting", max_nesting, CJSON_NESTING_LIMIT), "levels of nesting in JSON"},
    {COUNT("max-recursion", max_recursion, 10000), "nested calls of a program's functions"},
    {BYTES("model-memory", runner.model_memory, 1e15), "memory for a model, and for each chain"},
    {COUNT("max-chains", max_chains, 1e5), "chains in a job"},
    {COUNT("max-values", runner.max_values, 1e15), "chains x draws x columns of a job"},
    {COUNT("max-queued", runner.max_queued, 1e9), "jobs that have not ended"},
    {COUNT("max-active", runner.max_active, 1e6), "jobs in memory; the others take turns"},
    {BYTES("active-memory", runner.active_memory, 1e15), "memory for those jobs together"},
    {COUNT("max-tasks", runner.max_tasks, 1e6), "requests that need a worker, at once"},
    {SECONDS("request-timeout", request_timeout_s), "work inside one request"},
    {SECONDS("client-timeout", http.client_timeout_s), "patience with a slow or idle client"},
};

static Config defaults(void) {
    Config config = {.runner = runner_defaults(),
                     .http = {.listen = "127.0.0.1:8080",
                              .threads = 2,
                              .max_connections = 8192,
                              .max_body = 256 * MEGABYTE,
                              .reply_memory = 1024 * MEGABYTE,
                              .client_timeout_s = 30},
                     .json_memory = 1024 * MEGABYTE,
                     .max_nesting = 64,
                     .max_chains = 256,
                     .request_timeout_s = 60};
    config.runner.database = "mcmcd.db";
    config.max_recursion = (size_t)config.runner.recursion;
    return config;
}

/* Bytes in the unit that ends a size, such as "MB"; NaN if it is none. */
static double unit_of(const char *suffix) {
    static const char prefixes[] = "KMGT";
    const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
    const char *rest = prefix ? suffix + 1 : suffix;
    if (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0)
        return NAN;
    return prefix ? pow(1024, (double)(prefix - prefixes) + 1) : 1;
}

/* `origin` is the flag or the variable, for errors. */
static bool set(Config *config, const Setting *setting, const char *origin, const char *text,
                Error *error) {
    void *place = (char *)config + setting->offset;
    if (setting->type == SETTING_TEXT) {
        *(const char **)place = text;
        return *text || error_set(error, ERROR_INVALID, "%s is empty", origin);
    }
    char *end;
    double value = strtod(text, &end);
    value *= setting->type == SETTING_BYTES ? unit_of(end + strspn(end, " ")) : *end ? NAN : 1;
    if (!(value >= setting->min && value <= setting->max) ||
        (setting->type == SETTING_COUNT && value != floor(value)))
        return error_set(error, ERROR_INVALID, "%s takes %s from %.15g to %.15g, not '%s'", origin,
                         setting->type == SETTING_BYTES   ? "bytes, or a size such as 64MB,"
                         : setting->type == SETTING_COUNT ? "a whole number"
                                                          : "seconds",
                         setting->min, setting->max, text);
    if (setting->type == SETTING_SECONDS)
        *(double *)place = value;
    else
        *(size_t *)place = (size_t)value;
    return true;
}

static bool read_environment(Config *config, Error *error) {
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        char variable[64];
        snprintf(variable, sizeof variable, "MCMCD_%s", setting->name);
        for (char *at = variable; *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        const char *text = getenv(variable);
        if (text && *text && !set(config, setting, variable, text, error))
            return false;
    }
    return true;
}

/* Not getopt_long: it takes abbreviations, which any new option could break. */
static bool read_flags(Config *config, char **flags, Error *error) {
    const char *names[COUNT_OF(settings)];
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        names[i] = settings[i].name;
    for (; *flags; flags++) {
        config->help = strcmp(*flags, "--help") == 0 || strcmp(*flags, "-h") == 0;
        config->version = strcmp(*flags, "--version") == 0;
        if (config->help || config->version)
            return true;
        if (strncmp(*flags, "--", 2) != 0)
            return error_set(error, ERROR_INVALID, "'%s' is no option", *flags);
        char flag[64];
        const char *equals = strchr(*flags, '=');
        snprintf(flag, sizeof flag, "%.*s", (int)strcspn(*flags, "="), *flags);
        size_t place = names_find(names, COUNT_OF(names), flag + 2);
        if (place == COUNT_OF(names))
            return names_unknown(names, COUNT_OF(names), flag + 2, "option", error);
        const char *text = equals ? equals + 1 : *++flags;
        if (!text)
            return error_set(error, ERROR_INVALID, "%s needs a value", flag);
        if (!set(config, &settings[place], flag, text, error))
            return false;
    }
    return true;
}

/* With no path there is no text. */
static bool read_file(const char *path, char **text, Error *error) {
    if (!path)
        return true;
    FILE *file = fopen(path, "re");
    size_t capacity = 0;
    errno = file ? 0 : errno;
    bool ok = file && getdelim(text, &capacity, '\0', file) > 0;
    if (!ok)
        error_set(error, ERROR_INVALID, "cannot read %s: %s", path,
                  errno ? strerror(errno) : "it is empty");
    if (file)
        fclose(file);
    return ok;
}

static bool take_token(Config *config, char *text, Error *error) {
    static const char spaces[] = " \t\r\n";
    text += utf8_mark(text, strlen(text));
    char *token = text + strspn(text, spaces), *end = token;
    while (isgraph((unsigned char)*end))
        end++;
    if (end == token || end[strspn(end, spaces)])
        return error_set(error, ERROR_INVALID,
                         "%s must hold one token: visible ASCII characters, with no spaces",
                         config->token_file);
    *end = '\0';
    config->http.token = token;
    return true;
}

bool config_read(Config *config, int argc, char **argv, Error *error) {
    *config = defaults();
    if (!read_environment(config, error) || !read_flags(config, argv + (argc > 0), error))
        return false;
    if (config->help || config->version)
        return true;
    config->runner.recursion = (int)config->max_recursion;
    if (!config->tls_cert_file != !config->tls_key_file)
        return error_set(error, ERROR_INVALID, "--tls-cert and --tls-key go together");
    if (!read_file(config->token_file, &config->files[0], error) ||
        !read_file(config->tls_cert_file, &config->files[1], error) ||
        !read_file(config->tls_key_file, &config->files[2], error))
        return false;
    config->http.tls_cert = config->files[1];
    config->http.tls_key = config->files[2];
    return !config->files[0] || take_token(config, config->files[0], error);
}

void config_free(Config *config) {
    for (size_t i = 0; i < COUNT_OF(config->files); i++)
        free(config->files[i]);
}

static void print_default(FILE *out, const Setting *setting, const void *place) {
    if (setting->type == SETTING_SECONDS)
        fprintf(out, " [%g]", *(const double *)place);
    else if (setting->type == SETTING_BYTES)
        fprintf(out, " [%zuMB]", *(const size_t *)place / MEGABYTE);
    else if (setting->type == SETTING_COUNT)
        fprintf(out, " [%zu]", *(const size_t *)place);
    else if (*(const char *const *)place)
        fprintf(out, " [%s]", *(const char *const *)place);
}

void config_print_help(FILE *out) {
    enum { FLAG_WIDTH = 29 };
    Config config = defaults();
    fputs("Usage: mcmcd [OPTION]...\n"
          "Serves Markov chain Monte Carlo sampling over HTTP.\n\n",
          out);
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        int used = fprintf(out, "  --%s %s", setting->name, setting->argument);
        fprintf(out, "%*s%s", FLAG_WIDTH - used, "", setting->help);
        print_default(out, setting, (const char *)&config + setting->offset);
        fputc('\n', out);
    }
    fputs("  --help, --version\n\n"
          "Each option also reads the environment: --max-body is MCMCD_MAX_BODY.\n",
          out);
}
