/* A real PostgreSQL server from Debian's package, in a scratch folder and on a free loopback port.
 * Under root it runs as `nobody`. It dies with the test program. Failures fail the running test. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define POSTGRES_PASSWORD "hunter2-of-the-tests"
enum { POSTGRES_URL_SIZE = 160 };

typedef struct {
    pid_t pid; /* 0 while it is down */
    int port, port_holder;
    int n_schemas;
    char folder[32];
} Postgres;

Postgres *postgres_new(void);
void postgres_free(Postgres *);

/* SIGINT is a clean shutdown; SIGQUIT is as a crash, from which the next start must recover. */
void postgres_stop(Postgres *, int signal_number);
void postgres_start(Postgres *);

/* Writes the URL of a new, empty schema. */
void postgres_new_url(Postgres *, char url[POSTGRES_URL_SIZE]);
/* Runs SQL, and returns the first value of its last result as an integer, or 0. */
int64_t postgres_ask(const char *url, const char *sql);
