#include "support/walkthrough.h"

#include "support/files.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static size_t write_commands(FILE *script, char *page, int port) {
    static const char address[] = "localhost:8080";
    size_t n_lines = 0;
    bool inside = false;
    for (char *line; (line = strsep(&page, "\n"));) {
        if (strncmp(line, "```", 3) == 0) {
            inside = strcmp(line, "```sh") == 0;
        } else if (inside) {
            for (char *at; (at = strstr(line, address)); line = at + strlen(address))
                fprintf(script, "%.*s127.0.0.1:%d", (int)(at - line), line, port);
            fprintf(script, "%s\n", line);
            n_lines++;
        }
    }
    return n_lines;
}

const char *walkthrough_run(Daemon *daemon, const char *page) {
    Arena arena = {0};
    const char *path = daemon_printf(daemon, "%s/walkthrough.sh", daemon->folder);
    FILE *script = fopen(path, "we");
    assert_non_null(script);
    fprintf(script,
            "set -eu\n"
            "ln -sfn \"$PWD/docs\" %1$s/docs\n"
            "cd %1$s\n"
            "exec > printed 2>&1\n"
            "trap 'echo \"failed: $BASH_COMMAND\"' ERR\n"
            /* A failure inside a pipeline is seen by the file that it leaves. */
            "curl() { command curl -q --noproxy '*' --fail --show-error \"$@\" ||\n"
            "    { [ $? = 23 ] || echo \"failed: curl $*\" | tee failed >&2; }; }\n",
            daemon->folder);
    assert_true(write_commands(script, file_text(&arena, page), daemon->port) > 0);
    fputs("[ ! -e failed ]\n", script);
    assert_int_equal(fclose(script), 0);

    pid_t shell = fork();
    if (shell == 0) {
        execlp("bash", "bash", path, (char *)NULL);
        _exit(127);
    }
    int status = -1;
    assert_true(shell > 0 && waitpid(shell, &status, 0) == shell);
    const char *printed = daemon_printf(
        daemon, "%s", file_text(&arena, daemon_printf(daemon, "%s/printed", daemon->folder)));
    arena_free(&arena);
    if (status != 0) {
        fputs(printed, stderr);
        fail_msg("a command of %s failed", page);
    }
    return printed;
}

void expect_printed(const char *output, const char *words) {
    if (!strstr(output, words)) {
        fputs(output, stderr);
        fail_msg("the commands did not print '%s'", words);
    }
}
