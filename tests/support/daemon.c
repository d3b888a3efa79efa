#include "support/daemon.h"

#include "support/files.h"
#include "util/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { POLL_MICROSECONDS = 2000, POLLS_IN_A_MINUTE = 30000 };

/* cmocka's own fail_msg is not declared as never returning. */
#define FAIL(...)              \
    do {                       \
        fail_msg(__VA_ARGS__); \
        abort();               \
    } while (0)

struct Kept {
    Kept *next;
    Reply reply;
    char *text;
};

static Kept *keep(Daemon *daemon, Kept item) {
    Kept *kept = malloc(sizeof *kept);
    if (!kept)
        abort();
    *kept = item;
    kept->next = daemon->kept;
    return daemon->kept = kept;
}

void daemon_forget(Daemon *daemon) {
    while (daemon->kept) {
        Kept *kept = daemon->kept;
        daemon->kept = kept->next;
        reply_free(&kept->reply);
        free(kept->text);
        free(kept);
    }
}

/* Declares `text`, formatted from the enclosing function's arguments. */
#define FORMAT_KEPT(daemon, format)              \
    char *text;                                  \
    va_list arguments;                           \
    va_start(arguments, format);                 \
    if (vasprintf(&text, format, arguments) < 0) \
        abort();                                 \
    va_end(arguments);                           \
    keep(daemon, (Kept){.text = text})

const char *daemon_printf(Daemon *daemon, const char *format, ...) {
    FORMAT_KEPT(daemon, format);
    return text;
}

const char *daemon_json(Daemon *daemon, const char *format, ...) {
    FORMAT_KEPT(daemon, format);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static Daemon *new_with_options(const char *option, va_list more) {
    Daemon *daemon = calloc(1, sizeof *daemon);
    if (!daemon)
        abort();
    snprintf(daemon->folder, sizeof daemon->folder, "/tmp/mcmcd-test-XXXXXX");
    assert_non_null(mkdtemp(daemon->folder));
    snprintf(daemon->database, sizeof daemon->database, "%s/test.db", daemon->folder);
    for (size_t i = 0; option; option = va_arg(more, const char *)) {
        assert_true(i + 1 < COUNT_OF(daemon->options));
        daemon->options[i++] = option;
    }
    return daemon;
}

Daemon *daemon_new(const char *option, ...) {
    va_list more;
    va_start(more, option);
    Daemon *daemon = new_with_options(option, more);
    va_end(more);
    return daemon;
}

Daemon *daemon_start(const char *option, ...) {
    va_list more;
    va_start(more, option);
    Daemon *daemon = new_with_options(option, more);
    va_end(more);
    daemon_launch(daemon);
    return daemon;
}

static const char *log_path(Daemon *daemon) {
    return daemon_printf(daemon, "%s/log", daemon->folder);
}

const char *daemon_log(Daemon *daemon) {
    Text log = {0};
    text_add(&log, "");
    FILE *file = fopen(log_path(daemon), "re");
    if (!file)
        FAIL("the daemon has no log");
    char block[4096];
    while (!feof(file) && !ferror(file))
        text_add_bytes(&log, block, fread(block, 1, sizeof block, file));
    fclose(file);
    return keep(daemon, (Kept){.text = log.bytes})->text;
}

static void check_sanitizers(Daemon *daemon) {
    const char *log = daemon_log(daemon);
    if (strstr(log, "Sanitizer") || strstr(log, ": runtime error: ")) {
        fputs(log, stderr);
        FAIL("a sanitizer reported a fault in the daemon");
    }
}

static bool has_exited(Daemon *daemon, int *status) {
    if (waitpid(daemon->pid, status, WNOHANG) != daemon->pid)
        return false;
    daemon->pid = 0;
    check_sanitizers(daemon);
    return true;
}

static void spawn(Daemon *daemon) {
    const char *binary = getenv("MCMCD_BINARY");
    const char *arguments[COUNT_OF(daemon->options) + 5] = {
        binary ? binary : "build/mcmcd", "--listen", "127.0.0.1:0", "--db", daemon->database};
    memcpy(arguments + 5, daemon->options, sizeof daemon->options);
    int log = open(log_path(daemon), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(log >= 0);
    daemon->pid = fork();
    assert_true(daemon->pid >= 0);
    if (daemon->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        if (daemon->before_exec)
            daemon->before_exec();
        execv(arguments[0], (char *const *)arguments);
        perror(arguments[0]);
        _exit(127);
    }
    close(log);
}

bool daemon_try_launch(Daemon *daemon) {
    assert_int_equal(daemon->pid, 0);
    spawn(daemon);
    for (int poll = 0, status; poll < POLLS_IN_A_MINUTE; poll++) {
        const char *line = strstr(daemon_log(daemon), "listening on ");
        const char *end = line ? strchr(line, '\n') : NULL;
        if (end) {
            const char *colon = memrchr(line, ':', (size_t)(end - line));
            daemon->port = (int)strtol(colon + 1, NULL, 10);
            return true;
        }
        if (has_exited(daemon, &status))
            return false;
        usleep(POLL_MICROSECONDS);
    }
    FAIL("the daemon did not start listening:\n%s", daemon_log(daemon));
}

void daemon_launch(Daemon *daemon) {
    if (!daemon_try_launch(daemon))
        FAIL("the daemon did not start:\n%s", daemon_log(daemon));
}

int daemon_wait_for_exit(Daemon *daemon) {
    assert_true(daemon->pid > 0);
    for (int poll = 0, status; poll < POLLS_IN_A_MINUTE; poll++) {
        if (has_exited(daemon, &status))
            return status;
        usleep(POLL_MICROSECONDS);
    }
    FAIL("the daemon did not exit:\n%s", daemon_log(daemon));
}

static int signal_and_wait(Daemon *daemon, int signal_number) {
    if (daemon->pid <= 0)
        FAIL("the daemon is not up");
    kill(daemon->pid, signal_number);
    return daemon_wait_for_exit(daemon);
}

void daemon_terminate(Daemon *daemon) {
    int status = signal_and_wait(daemon, SIGTERM);
    if (status != 0)
        FAIL("the daemon exited with wait status %d:\n%s", status, daemon_log(daemon));
}

void daemon_kill(Daemon *daemon) {
    int status = signal_and_wait(daemon, SIGKILL);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        FAIL("the daemon had died, with wait status %d:\n%s", status, daemon_log(daemon));
}

void daemon_stop(Daemon *daemon) {
    if (daemon->pid > 0)
        daemon_terminate(daemon);
    remove_folder(daemon->folder);
    daemon_forget(daemon);
    free(daemon);
}

int daemon_setup(void **state) {
    *state = daemon_start("--workers", "2", NULL);
    return 0;
}

/* cmocka reports a group teardown that fails, but still exits with 0. */
static bool teardown_unfinished;

static void exit_if_teardown_failed(void) {
    if (teardown_unfinished) {
        fflush(NULL);
        _exit(1);
    }
}

int daemon_teardown(void **state) {
    atexit(exit_if_teardown_failed);
    bool failed_before = teardown_unfinished;
    teardown_unfinished = true;
    daemon_stop(*state);
    teardown_unfinished = failed_before;
    return 0;
}

static bool is_utf8(const char *at, const char *end) {
    for (size_t length; at < end; at += length) {
        if ((length = utf8_character(at, end)) == 0)
            return false;
    }
    return true;
}

const Reply *daemon_call(Daemon *daemon, Call call) {
    const Reply *reply = &keep(daemon, (Kept){.reply = client_call(daemon->port, call)})->reply;
    if (reply->status == 0) {
        fputs(daemon_log(daemon), stderr);
        FAIL("no whole reply to %s %s", call.method, call.path);
    }
    char type[128];
    if (reply->length > 0 && reply_header(reply, "Content-Type", type, sizeof type) &&
        strstr(type, "json") && !strstr(type, "ndjson") &&
        !(reply->json && is_utf8(reply->body, reply->body + reply->length)))
        FAIL("%s %s gave invalid JSON: %.900s", call.method, call.path, reply->body);
    return reply;
}

const Reply *daemon_get(Daemon *daemon, const char *path_format, ...) {
    FORMAT_KEPT(daemon, path_format);
    return daemon_call(daemon, (Call){.method = "GET", .path = text});
}

const Reply *daemon_post(Daemon *daemon, const char *body, const char *path_format, ...) {
    FORMAT_KEPT(daemon, path_format);
    return daemon_call(daemon, (Call){.method = "POST", .path = text, .body = body});
}

const Reply *daemon_delete(Daemon *daemon, const char *path_format, ...) {
    FORMAT_KEPT(daemon, path_format);
    return daemon_call(daemon, (Call){.method = "DELETE", .path = text});
}

const char *daemon_submit(Daemon *daemon, const char *job) {
    return reply_string(expect_status(daemon_post(daemon, job, "/v1/jobs"), 202), "id");
}

const Reply *daemon_await(Daemon *daemon, const char *id) {
    const Reply *reply = expect_status(daemon_get(daemon, "/v1/jobs/%s?wait=55", id), 200);
    if (cJSON_IsNull(reply_at(reply, "finished_at")))
        FAIL("the job has not ended: %.900s", reply->body);
    return reply;
}

const Reply *daemon_fit(Daemon *daemon, const char *job) {
    const Reply *reply = daemon_await(daemon, daemon_submit(daemon, job));
    if (strcmp(reply_string(reply, "state"), "done") != 0)
        FAIL("the job is not done: %.900s", reply->body);
    return reply;
}

const char *daemon_fit_id(Daemon *daemon, const char *job_format, ...) {
    FORMAT_KEPT(daemon, job_format);
    return reply_string(daemon_fit(daemon, daemon_json(daemon, "%s", text)), "id");
}

const Reply *expect_status(const Reply *reply, int status) {
    if (reply->status != status)
        FAIL("status %d, not %d: %.900s", reply->status, status, reply->body);
    return reply;
}

const cJSON *reply_at(const Reply *reply, const char *path) {
    const cJSON *node = reply->json;
    for (const char *at = path; node && *at;) {
        char step[64];
        size_t length = strcspn(at, ".");
        snprintf(step, sizeof step, "%.*s", (int)length, at);
        node = cJSON_IsArray(node) ? cJSON_GetArrayItem(node, (int)strtol(step, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(node, step);
        at += length + (at[length] == '.');
    }
    if (!node)
        FAIL("no %s in %.900s", path, reply->body);
    return node;
}

const char *reply_string(const Reply *reply, const char *path) {
    const cJSON *node = reply_at(reply, path);
    if (!cJSON_IsString(node))
        FAIL("%s is no string in %.900s", path, reply->body);
    return node->valuestring;
}

double reply_number(const Reply *reply, const char *path) {
    const cJSON *node = reply_at(reply, path);
    if (!cJSON_IsNumber(node))
        FAIL("%s is no number in %.900s", path, reply->body);
    return node->valuedouble;
}

void expect_problem(const Reply *reply, int status, const char *field, const char *words) {
    expect_status(reply, status);
    assert_non_null(strstr(reply->head, "application/problem+json"));
    assert_int_equal((int)reply_number(reply, "status"), status);
    if (field && strcmp(reply_string(reply, "field"), field) != 0)
        FAIL("the field is not %s: %.900s", field, reply->body);
    if (!strstr(reply_string(reply, "detail"), words))
        FAIL("the detail lacks \"%s\": %.900s", words, reply->body);
}
