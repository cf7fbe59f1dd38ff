#define _GNU_SOURCE
#include "procfs.h"

#include <dirent.h>
#include <link.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../../opencl/native/src/control.h"
#include "clock.h"

static FILE *open_of(pid_t pid, const char *name) {
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

static size_t read_of(pid_t pid, const char *name, void *into, size_t size) {
    FILE *file = open_of(pid, name);
    size_t got = file ? fread(into, 1, size - 1, file) : 0;
    if (file)
        fclose(file);
    ((char *)into)[got] = 0;
    return got;
}

/* Sets `found[i]` if an entry of the file has `words[i]`. */
static void search(pid_t pid, const char *name, int end, const char *const *words, bool *found) {
    FILE *file = open_of(pid, name);
    char *entry = NULL;
    size_t room = 0;
    while (file && getdelim(&entry, &room, end, file) > 0)
        for (int i = 0; words[i]; i++)
            found[i] |= end ? !!strstr(entry, words[i])
                            : !strncmp(entry, PARENTS_VARIABLE "=", sizeof PARENTS_VARIABLE) &&
                                  strstr(entry, words[i]);
    free(entry);
    if (file)
        fclose(file);
}

static bool runs_as_another(pid_t pid) {
    char status[2048];
    unsigned user, group;
    read_of(pid, "status", status, sizeof status);
    const char *ids = strstr(status, "\nUid:");
    return ids && sscanf(ids, " Uid: %*u %u %*u %*u Gid: %*u %u", &user, &group) == 2 &&
           (user != geteuid() || group != getegid());
}

static bool lacks_dynamic_linker(pid_t pid) {
    ElfW(auxv_t) entries[64];
    size_t count = read_of(pid, "auxv", entries, sizeof entries) / sizeof *entries;
    for (size_t i = 0; i < count; i++)
        if (entries[i].a_type == AT_BASE)
            return !entries[i].a_un.a_val;
    return false;
}

/* As a child of vfork does until it execs. kcmp would tell, but containers forbid that. */
static bool shares_our_memory(pid_t pid) {
    int64_t ours = now(), theirs = 0;
    struct iovec from = {&ours, sizeof ours}, into = {&theirs, sizeof theirs};
    return process_vm_readv(pid, &into, 1, &from, 1, 0) > 0 && theirs == ours;
}

int process_traits(pid_t pid, const char *token) {
    enum { LOADER, DEVICE, LAYER, CONTROL, STACK };
    const char *mapped[] = {"/libOpenCL", "/dev/nvidia-uvm", "/layer/_layer.",
                            token,        "[stack]",         NULL};
    const char *named[] = {"=", ".", token, NULL};
    bool has[5] = {0}, variable[3] = {0};
    if (shares_our_memory(pid))
        return -1;
    if (runs_as_another(pid))
        return IS_SETUID;
    search(pid, "environ", 0, named, variable);
    search(pid, "maps", '\n', mapped, has);
    if (!has[STACK]) /* which comes nearly last: the process ended while we read */
        return -1;
    return has[LOADER] * HAS_OPENCL | has[DEVICE] * HAS_DEVICE |
           (has[CONTROL] || variable[2]) * IS_REACHED |
           (has[LAYER] && !has[CONTROL]) * IS_CONNECTING |
           (variable[0] && !variable[1]) * IS_EXCLUDED | lacks_dynamic_linker(pid) * IS_STATIC;
}

void process_command(pid_t pid, char *text, size_t size) {
    char arguments[size];
    size_t got = read_of(pid, "cmdline", arguments, size);
    for (size_t i = 0; got && i <= got; i++)
        text[i] = arguments[i] || i + 1 >= got ? arguments[i] : ' ';
}

int64_t process_cpu_ns(pid_t pid) {
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) ? -1 : read_clock(clock);
}

/* PIDFD_GET_INFO, which since Linux 6.15 answers even after the process was waited for. */
static int status_from_pidfd(int pidfd) {
    enum { INFO_EXIT = 8 };
    struct Info {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t exit_code;
    } info = {.mask = INFO_EXIT};
    bool known = pidfd >= 0 && !ioctl(pidfd, _IOWR(0xFF, 11, struct Info), &info);
    return known && info.mask & INFO_EXIT ? info.exit_code : UNKNOWN_STATUS;
}

/* The fields are numbered as in proc_pid_stat(5). */
static const char *field_of(const char *stat, int number) {
    const char *field = strrchr(stat, ')');
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : NULL;
}

bool process_has_ended(pid_t pid, int pidfd, int *status) {
    if (pidfd >= 0 && poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) < 1)
        return false;
    char stat[1024];
    read_of(pid, "stat", stat, sizeof stat);
    const char *state = field_of(stat, 3), *code = field_of(stat, 52);
    bool is_zombie = state && *state == 'Z';
    if (pidfd < 0 && state && !is_zombie)
        return false;
    *status = status_from_pidfd(pidfd);
    if (*status == UNKNOWN_STATUS && is_zombie && code && atoi(code)) /* 0 may mean "not shown" */
        *status = atoi(code);
    return true;
}

void process_visit_children(pid_t pid, void (*visit)(pid_t)) {
    char path[300];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (struct dirent *thread; threads && (thread = readdir(threads));) {
        snprintf(path, sizeof path, "task/%s/children", thread->d_name);
        FILE *children = *thread->d_name == '.' ? NULL : open_of(pid, path);
        for (int child; children && fscanf(children, "%d", &child) == 1;)
            visit(child);
        if (children)
            fclose(children);
    }
    if (threads)
        closedir(threads);
}

int newest_pid(void) {
    int pid = 0;
    FILE *file = fopen("/proc/loadavg", "re");
    if (file && fscanf(file, "%*s %*s %*s %*s %d", &pid) != 1)
        pid = 0;
    if (file)
        fclose(file);
    return pid;
}
