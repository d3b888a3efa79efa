/* The daemon's options, from flags and MCMCD_* variables. */
#pragma once

#include "api/api.h"

#include <stdio.h>

typedef struct {
    HttpSettings http;
    RunnerSettings runner;
    const char *token_file, *tls_cert_file, *tls_key_file;
    size_t max_chains, max_nesting, max_recursion, json_memory;
    double request_timeout_s;
    bool help, version;
    char *files[3]; /* their texts, which `http` borrows */
} Config;

/* A flag outranks its variable. Call config_free afterwards, even on failure. */
bool config_read(Config *, int argc, char **argv, Error *);
void config_free(Config *);

void config_print_help(FILE *);
