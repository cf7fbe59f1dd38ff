#define _GNU_SOURCE
#include "thread_status.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "interpreter.h"

enum { LINE = 256, MAX_KEPT_OPEN = 200 };

static bool isolated;

void status_isolate(void) {
#ifdef SYS_close_range
    enum { UNSHARE = 2 };
    isolated = !syscall(SYS_close_range, 0L, (long)~0U, (long)UNSHARE);
#endif
}

static void close_file(int *file) {
    if (*file >= 0)
        close(*file);
    *file = -1;
}

static bool read_line(pid_t tid, const char *name, int *file, char line[LINE]) {
    if (*file < 0) {
        snprintf(line, LINE, "/proc/self/task/%d/%s", tid, name);
        *file = open(line, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = *file < 0 ? 0 : pread(*file, line, LINE - 1, 0);
    line[length > 0 ? length : 0] = 0;
    if (!isolated || *file > MAX_KEPT_OPEN)
        close_file(file);
    return length > 0;
}

int64_t status_running(const Status *status) {
    /* What pthread_getcpuclockid gives, which must not be asked about a thread that has ended. */
    return read_clock((clockid_t)(~(unsigned)status->tid << 3 | 6));
}

int64_t status_ready(Status *status) {
    char line[LINE];
    long long ready, turns;
    /* A kernel that keeps no account gives zeros. */
    bool known = read_line(status->tid, "schedstat", &status->schedstat, line) &&
                 sscanf(line, "%*s %lld %lld", &ready, &turns) == 2 && turns;
    return known ? ready : -1;
}

static bool leads_to_another_program(pid_t tid, int descriptor) {
    static const char *const kinds[] = {"pipe:", "socket:", "/dev/pt", "/dev/tty", "anon_inode:"};
    char path[LINE], target[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/fd/%d", tid, descriptor);
    if (readlink(path, target, sizeof target - 1) > 0)
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (!strncmp(target, kinds[i], strlen(kinds[i])))
                return true;
    return false;
}

static State state_in_call(pid_t tid, long call, uint64_t first, uint64_t second) {
    switch (call) {
    case SYS_futex:
        return is_in_gil(first) ? BLOCKED : WAITING;
#ifdef SYS_select /* the newer architectures lack these three */
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)first ? WAITING : BLOCKED; /* on no descriptor, it is a sleep */
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return second ? WAITING : BLOCKED;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_epoll_pwait:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_flock:
        return WAITING;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
        return leads_to_another_program(tid, (int)first) ? WAITING : BLOCKED;
    case SYS_restart_syscall:
        return UNKNOWN;
    default:
        return BLOCKED;
    }
}

/* The line is "running", or a system call's number and arguments; -1 stands for a page fault. */
State status_state(Status *status) {
    char line[LINE], *rest;
    if (!read_line(status->tid, "syscall", &status->syscall, line))
        return UNKNOWN;
    if (line[0] == 'r')
        return RUNNABLE;
    long call = strtol(line, &rest, 10);
    uint64_t first = strtoull(rest, &rest, 16);
    return state_in_call(status->tid, call, first, strtoull(rest, NULL, 16));
}

void status_close(Status *status) {
    close_file(&status->schedstat);
    close_file(&status->syscall);
}
