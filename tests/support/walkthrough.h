/* Runs the commands of a page of the manual, so that the manual cannot go stale. */
#pragma once

#include "support/daemon.h"

/* Runs the page's ```sh blocks in order, in one shell, and returns what they printed. The test
 * fails if a command does, or if curl gets an HTTP error. "localhost:8080" becomes the daemon's
 * address. They run in daemon->folder, where `docs` is the repository's. Blocks that are only for
 * show are marked otherwise, as ```shell or ```text. */
const char *walkthrough_run(Daemon *, const char *page);

/* Fails, showing the output, unless it holds these words. */
void expect_printed(const char *output, const char *words);
