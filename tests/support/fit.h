/* Checks on the summary of a job that has ended, as daemon_fit returns it. */
#pragma once

#include "support/daemon.h"

/* A statistic of the row with this name; NaN if it is null. Fails if there is no such row. */
double fit_statistic(const Reply *job, const char *name, const char *statistic);
/* The mean is within five of its standard errors, and the sd within what the ESS allows. */
void expect_moments(const Reply *job, const char *name, double mean, double sd);
void expect_no_warning(const Reply *job);
/* There is a warning with this code, whose message holds `words`. */
void expect_warning(const Reply *job, const char *code, const char *words);
