#include "run/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum { DIGITS = 19, NOTE_BYTES = 2 * (DIGITS + 1), SIGNAL_STACK_BYTES = 128 << 10 };

enum { REPORT_MS = 3000 };

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction earlier_actions[COUNT_OF(faults)];
static int lock_file = -1, report_socket = -1;
static _Thread_local volatile Lease blamed;

/* "key epoch\n", without printf, which a signal handler may not call. */
static bool write_note(int64_t key, int64_t epoch) {
    char note[NOTE_BYTES];
    for (int i = DIGITS - 1; i >= 0; i--, key /= 10, epoch /= 10) {
        note[i] = (char)('0' + key % 10);
        note[DIGITS + 1 + i] = (char)('0' + epoch % 10);
    }
    note[DIGITS] = ' ';
    note[NOTE_BYTES - 1] = '\n';
    return lseek(lock_file, 0, SEEK_SET) == 0 && write(lock_file, note, sizeof note) == sizeof note;
}

static void restore_actions(void) {
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &earlier_actions[i], NULL);
}

static void report(Lease lease) {
    if (report_socket < 0)
        write_note(lease.key, lease.epoch);
    else if (send(report_socket, &lease, sizeof lease, MSG_NOSIGNAL) > 0)
        poll(&(struct pollfd){report_socket, POLLIN, 0}, 1, REPORT_MS);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    if (blamed.key && info->si_code != SI_USER) /* kill(1) strikes any thread */
        report((Lease){blamed.key, blamed.epoch});
    restore_actions();
    if (info->si_code <= 0) /* a real fault comes again by itself */
        raise(number);
}

static void catch_faults(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, &earlier_actions[i]);
}

static Lease read_note(void) {
    char note[NOTE_BYTES + 1] = "", *rest = note;
    if (pread(lock_file, note, NOTE_BYTES, 0) != NOTE_BYTES) {
        write_note(0, 0); /* takes its disk block while there is one */
        return (Lease){0};
    }
    int64_t key = strtoll(note, &rest, 10);
    return (Lease){key, strtoll(rest, NULL, 10)};
}

bool guard_acquire(const char *database, Lease *crashed, Error *error) {
    char real[PATH_MAX], path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s-lock", realpath(database, real) ? real : database);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0)
        return error_set(error, ERROR_INVALID, "cannot open %s: %s", path, strerror(errno));
    if (flock(file, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            error_set(error, ERROR_CONFLICT, "%s is in use by another mcmcd", database);
        else
            error_set(error, ERROR_INVALID, "cannot lock %s: %s", path, strerror(errno));
        close(file);
        return false;
    }
    lock_file = file;
    *crashed = read_note();
    catch_faults();
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then a full disk */
    return true;
}

void guard_report_to(int socket) {
    report_socket = socket;
    catch_faults();
}

void guard_release(void) {
    restore_actions();
    if (lock_file >= 0)
        close(lock_file);
    lock_file = report_socket = -1;
}

void *guard_enter_thread(void) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    if (!(stack.ss_flags & SS_DISABLE)) /* a sanitizer's */
        return NULL;
    stack = (stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    if (stack.ss_sp)
        sigaltstack(&stack, NULL);
    return stack.ss_sp;
}

void guard_leave_thread(void *entered) {
    if (entered)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(entered);
}

void guard_blame(Lease lease) {
    blamed.key = lease.key;
    blamed.epoch = lease.epoch;
}
