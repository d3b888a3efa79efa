/* The lock file beside the database. Its lock keeps a second daemon out, and its text tells the
 * next daemon which job, if any, crashed this one. One a process, since it owns signal handlers. */
#pragma once

#include "store/write.h"

/* *crashed has key 0 unless the last daemon died of a fault in a job's thread. */
bool guard_acquire(const char *database, Lease *crashed, Error *);
/* For a shared database, which has no lock file. A thread that crashes sends its Lease to the
 * socket, and waits a moment for any answer. */
void guard_report_to(int socket);
void guard_release(void);

/* Around the life of a thread that runs jobs, so that even a stack overflow is noted. */
void *guard_enter_thread(void);
void guard_leave_thread(void *entered);
/* Names the job that this thread now works for; key 0 for none. */
void guard_blame(Lease);
