#include "support/postgres.h"

#include "support/files.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { POLL_MICROSECONDS = 10000, POLLS_IN_A_MINUTE = 6000, PATH_SIZE = 96 };

#define URL "postgres://mcmcd:" POSTGRES_PASSWORD "@127.0.0.1:%d/postgres"

static void fail_with_log(const Postgres *postgres, const char *what) {
    char path[PATH_SIZE], log[4096] = "";
    snprintf(path, sizeof path, "%s/log", postgres->folder);
    FILE *file = fopen(path, "re");
    if (file) {
        log[fread(log, 1, sizeof log - 1, file)] = '\0';
        fclose(file);
    }
    fprintf(stderr, "%s:\n%s", what, log);
    fail();
}

/* Debian keeps the server's programs off the PATH. */
static pid_t spawn(const Postgres *postgres, const char *const *arguments) {
    char pattern[PATH_SIZE];
    snprintf(pattern, sizeof pattern, "/usr/lib/postgresql/*/bin/%s", arguments[0]);
    glob_t found;
    const char *program =
        glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathv[found.gl_pathc - 1] : arguments[0];
    const struct passwd *user = geteuid() == 0 ? getpwnam("nobody") : NULL;
    assert_true(!user || chown(postgres->folder, user->pw_uid, user->pw_gid) == 0);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        if (chdir(postgres->folder) != 0 ||
            (user && (setgroups(0, NULL) || setgid(user->pw_gid) || setuid(user->pw_uid))))
            _exit(126);
        prctl(PR_SET_PDEATHSIG, SIGQUIT); /* after setuid, which clears it */
        int log = open("log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        ((const char **)arguments)[0] = program; /* it finds its other files by this */
        execvp(program, (char *const *)arguments);
        perror(program);
        _exit(127);
    }
    globfree(&found);
    return pid;
}

/* A socket that is bound but does not listen keeps the port from others while the server is down.
 */
static void reserve_port(Postgres *postgres) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int holder = postgres->port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(holder >= 0 && bind(holder, (struct sockaddr *)&address, size) == 0 &&
                setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                getsockname(holder, (struct sockaddr *)&address, &size) == 0);
    postgres->port = ntohs(address.sin_port);
}

Postgres *postgres_new(void) {
    Postgres *postgres = malloc(sizeof *postgres);
    if (!postgres)
        abort();
    *postgres = (Postgres){.folder = "/tmp/mcmcd-postgres-XXXXXX"};
    assert_non_null(mkdtemp(postgres->folder));
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/password", postgres->folder);
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(POSTGRES_PASSWORD, file) >= 0 && fchmod(fileno(file), 0644) == 0 &&
                fclose(file) == 0);
    int status = 0;
    waitpid(spawn(postgres, (const char *[]){"initdb", "--pgdata=data", "--username=mcmcd",
                                             "--pwfile=password", "--auth=md5", "--encoding=UTF8",
                                             "--locale=C", "--no-sync", NULL}),
            &status, 0);
    if (status != 0)
        fail_with_log(postgres, "initdb failed; is the package postgresql installed?");
    reserve_port(postgres);
    postgres_start(postgres);
    return postgres;
}

void postgres_start(Postgres *postgres) {
    char port[32], url[POSTGRES_URL_SIZE];
    snprintf(port, sizeof port, "--port=%d", postgres->port);
    snprintf(url, sizeof url, URL, postgres->port);
    /* Only the server is ever stopped, never the machine, so syncs would prove nothing. */
    postgres->pid = spawn(postgres, (const char *[]){"postgres", "-D", "data", port,
                                                     "--listen_addresses=127.0.0.1",
                                                     "--unix_socket_directories=", "--fsync=off",
                                                     "--shared_buffers=16MB", NULL});
    for (int poll = 0; PQping(url) != PQPING_OK; poll++) {
        if (poll == POLLS_IN_A_MINUTE || waitpid(postgres->pid, NULL, WNOHANG) != 0)
            fail_with_log(postgres, "PostgreSQL did not start");
        usleep(POLL_MICROSECONDS);
    }
}

void postgres_stop(Postgres *postgres, int signal_number) {
    assert_true(postgres->pid > 0);
    kill(postgres->pid, signal_number);
    waitpid(postgres->pid, NULL, 0);
    postgres->pid = 0;
}

void postgres_free(Postgres *postgres) {
    if (postgres->pid > 0)
        postgres_stop(postgres, SIGQUIT);
    close(postgres->port_holder);
    remove_folder(postgres->folder);
    free(postgres);
}

void postgres_new_url(Postgres *postgres, char url[POSTGRES_URL_SIZE]) {
    int schema = ++postgres->n_schemas;
    char sql[64];
    snprintf(sql, sizeof sql, "CREATE SCHEMA test%d", schema);
    snprintf(url, POSTGRES_URL_SIZE, URL "?options=-csearch_path%%3Dtest%d", postgres->port,
             schema);
    postgres_ask(url, sql);
}

int64_t postgres_ask(const char *url, const char *sql) {
    PGconn *connection = PQconnectdb(url);
    PGresult *result = PQexec(connection, sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        fail_msg("%s: %s", sql, PQerrorMessage(connection));
    int64_t value = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    PQfinish(connection);
    return value;
}
