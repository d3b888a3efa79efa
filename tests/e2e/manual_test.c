/* The manual: its commands run, its links lead somewhere, and it has every option. */
#include "support/files.h"
#include "support/suite.h"
#include "support/walkthrough.h"

#include <ctype.h>
#include <glob.h>

typedef void PageCheck(Daemon *, Arena *, const char *page);

static void check_pages(Daemon *daemon, PageCheck *check) {
    glob_t pages;
    assert_int_equal(glob("{README,docs/*,docs/*/*}.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        Arena arena = {0};
        check(daemon, &arena, pages.gl_pathv[i]);
        arena_free(&arena);
    }
    globfree(&pages);
}

static void run_commands(Daemon *daemon, Arena *arena, const char *page) {
    if (strstr(file_text(arena, page), "```sh\n"))
        walkthrough_run(daemon, page);
}

static void every_command_runs(void **state) {
    check_pages(*state, run_commands);
}

/* The next line outside a fenced block, or NULL. */
static char *next_prose(char **text) {
    bool is_fenced = false;
    for (char *line; (line = strsep(text, "\n"));) {
        if (strncmp(line, "```", 3) == 0)
            is_fenced = !is_fenced;
        else if (!is_fenced)
            return line;
    }
    return NULL;
}

/* A heading's anchor is its words in lower case, joined by hyphens. */
static bool has_anchor(char *text, const char *anchor) {
    for (char *line; (line = next_prose(&text));) {
        if (*line != '#')
            continue;
        char *end = line;
        for (const char *at = line + strspn(line, "# "); *at; at++)
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
        *end = '\0';
        if (strcmp(line, anchor) == 0)
            return true;
    }
    return false;
}

static void follow_links(Daemon *daemon, Arena *arena, const char *page) {
    const char *name = strrchr(page, '/');
    int folder = name ? (int)(name - page) + 1 : 0;
    char *text = file_text(arena, page);
    for (char *line; (line = next_prose(&text));) {
        while (line && (line = strstr(line, "]("))) {
            line += 2;
            char *anchor = strsep(&line, ")"), *file = strsep(&anchor, "#");
            if (strstr(file, "://"))
                continue;
            const char *path = *file ? daemon_printf(daemon, "%.*s%s", folder, page, file) : page;
            if (access(path, R_OK) != 0)
                fail_msg("%s links to %s, which is not there", page, path);
            if (anchor && !has_anchor(file_text(arena, path), anchor))
                fail_msg("%s links to #%s, but %s has no such heading", page, anchor, path);
        }
    }
}

static void every_link_leads_somewhere(void **state) {
    check_pages(*state, follow_links);
}

static void every_option_is_described(void **state) {
    Daemon *helper = daemon_new("--help", NULL);
    assert_false(daemon_try_launch(helper));
    const char *help = daemon_log(helper);
    expect_contains(help, "\n  --listen");
    Arena arena = {0};
    const char *page = file_text(&arena, "docs/configuration.md");
    for (const char *at = help; (at = strstr(at, "\n  --")); at++)
        expect_contains(page, daemon_printf(*state, "`%.*s", (int)strcspn(at + 3, " ,"), at + 3));
    arena_free(&arena);
    daemon_stop(helper);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_runs),
        cmocka_unit_test(every_link_leads_somewhere),
        cmocka_unit_test(every_option_is_described),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
