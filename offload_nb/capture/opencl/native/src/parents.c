#define _GNU_SOURCE
#include "parents.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../layer/layer.h"
#include "collector.h"
#include "control.h"
#include "in_flight.h"
#include "journal_file.h"
#include "lifecycle.h"
#include "platforms.h"
#include "thread_start.h"

enum { MAX_PARENTS = 8 };

/* How long the program waits: for our own thread, which a callback of the program's may hold up,
 * and for a parent to take note of this process. */
#define THREAD_PATIENCE (1000 * MILLISECONDS)
#define PARENT_PATIENCE (50 * MILLISECONDS)

typedef struct {
    pid_t pid;
    Control *control;
    bool gone;
    unsigned version;    /* the latest that we acted on */
    unsigned joined;     /* the generation that we last tried to join */
    int64_t limit;       /* on the rows of `calls` */
    char link[PATH_MAX]; /* to the journal, or empty */
} Parent;

static Parent parents[MAX_PARENTS];
atomic_int parent_count;
static atomic_uint versions; /* their sum, when we last acted on all */
static _Atomic enum { IDLE, RECORDING, STOPPING } state;
static atomic_bool exiting, has_exited;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `parents` */

#define EACH(parent) for (Parent *parent = parents; parent < parents + parent_count; parent++)

static int open_of(pid_t pid, int descriptor, const char *expected) {
    char path[64], target[128] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    bool right = readlink(path, target, sizeof target - 1) > 0 && strstr(target, expected);
    return right ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
}

static void connect_to(const char *entry) {
    int pid, descriptor;
    char name[64] = CONTROL_PREFIX;
    if (sscanf(entry, "%d.%d.%32[0-9a-f]", &pid, &descriptor, name + strlen(name)) != 3 ||
        pid == getpid() || parent_count == MAX_PARENTS)
        return;
    EACH(parent) {
        if (parent->pid == pid)
            return;
    }
    int file = open_of(pid, descriptor, name);
    if (file < 0)
        return;
    struct stat facts;
    void *page = !fstat(file, &facts) && facts.st_size == sizeof(Control)
                     ? mmap(NULL, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
    close(file);
    if (page != MAP_FAILED) {
        parents[parent_count] = (Parent){.pid = pid, .control = page};
        parent_count++;
    }
}

bool parents_find(void) {
    pthread_mutex_lock(&lock);
    for (const char *at = getenv(PARENTS_VARIABLE); at && *at; at = strchr(at + 1, ':'))
        connect_to(at + (*at == ':'));
    pthread_mutex_unlock(&lock);
    if (parent_count) {
        recorder_guard_forks();
        journal_lock();
        drivers_hook_for_good();
        journal_unlock();
    }
    return parent_count;
}

__attribute__((visibility("default"))) void offload_nb_enter(const char *layer) {
    if (parents_find())
        platforms_listen(layer);
}

static bool records(const Parent *parent) {
    return parent->control->generation & 1 && parent->control->max_calls && !parent->gone;
}

static bool is_served(const Parent *parent) {
    return records(parent) && parent->joined == parent->control->generation && *parent->link;
}

static void remove_link(Parent *parent) {
    char *slash = strrchr(parent->link, '/');
    if (slash) {
        unlink(parent->link);
        *slash = 0;
        rmdir(parent->link);
    }
    *parent->link = 0;
}

/* Our end of the pipe also reads, so that writing cannot raise SIGPIPE. */
static void tell(const Parent *parent, int error) {
    Control *control = parent->control;
    int pipe = open_of(parent->pid, control->pipe, "pipe:");
    unsigned ticket = ++control->sent;
    if (pipe < 0)
        return;
    bool told = write(pipe, &(Message){.pid = getpid(), .error = error}, sizeof(Message)) > 0;
    close(pipe);
    for (int64_t since = now(); told && (int)(control->heard - ticket) < 0 && records(parent) &&
                                now() - since < PARENT_PATIENCE;)
        pause_polling(since);
}

static void at_exit(int status, void *unused);

/* Only glibc tells a handler the exit status. */
enum { UNKNOWN_STATUS = INT_MIN };
#ifdef __GLIBC__
#define ON_EXIT(handler) on_exit(handler, NULL)
#else
static void at_exit_without_status(void) {
    at_exit(UNKNOWN_STATUS, NULL);
}
#define ON_EXIT(handler) atexit(at_exit_without_status)
#endif

static int start_recording(char *path) {
    static atomic_bool registered;
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return errno;
    recorder_open(FOR_PARENTS);
    journal_lock();
    int error = journal_file_begin(file);
    journal_unlock();
    state = RECORDING; /* after an error nobody is served, and so it stops again */
    if (!atomic_exchange(&registered, true))
        ON_EXIT(at_exit);
    return error;
}

static int link_journal(Parent *parent) {
    static unsigned links;
    const char *folder = parent->control->folder;
    snprintf(parent->link, sizeof parent->link, "%s/%d-%u-XXXXXX", folder, getpid(), links++);
    if (mkdir(folder, 0700) && errno != EEXIST)
        return errno;
    if (state == IDLE)
        return start_recording(parent->link);
    errno = ENOENT;
    EACH(other) {
        if (other != parent && is_served(other) && !link(other->link, parent->link))
            return 0;
    }
    return errno;
}

static void join(Parent *parent) {
    parent->joined = parent->control->generation;
    int error = link_journal(parent);
    if (error)
        remove_link(parent);
    tell(parent, error);
    if (!is_served(parent)) /* it stopped meanwhile, and may have tidied up already */
        remove_link(parent);
}

static void *stop_recording(void *unused) {
    recorder_unhook(FOR_PARENTS);
    recorder_close(FOR_PARENTS);
    state = IDLE;
    return unused;
}

/* In a thread of its own, since it ends the collector and waits for the driver's callbacks. */
static void stop_if_unwanted(void) {
    bool wanted = false;
    EACH(parent) {
        wanted |= is_served(parent);
    }
    if (wanted || state != RECORDING)
        return;
    pthread_t thread;
    state = STOPPING;
    if (!thread_start(&thread, stop_recording, NULL))
        pthread_detach(thread);
    else
        state = RECORDING;
}

static void configure(void) {
    int64_t limit = 0;
    bool sync = false;
    journal_lock();
    int64_t calls = journal.calls.count;
    journal_unlock();
    EACH(parent) {
        if (!is_served(parent))
            continue;
        if (parent->version != parent->control->version)
            parent->limit = calls + parent->control->max_calls;
        parent->version = parent->control->version;
        limit = parent->limit > limit ? parent->limit : limit;
        sync |= parent->control->sync;
    }
    recorder_configure(FOR_PARENTS, limit, sync);
}

static unsigned sum_of_versions(void) {
    unsigned sum = 0;
    EACH(parent) {
        sum += parent->control->version;
    }
    return sum;
}

static void catch_up(void) {
    unsigned latest = sum_of_versions();
    stop_if_unwanted();
    EACH(parent) {
        if (!records(parent) || parent->joined == parent->control->generation)
            continue;
        for (int64_t since = now(); state == STOPPING && now() - since < THREAD_PATIENCE;)
            pause_polling(since);
        join(parent);
    }
    configure();
    stop_if_unwanted();
    versions = latest;
}

void parents_follow(void) {
    if (versions == sum_of_versions() || exiting)
        return;
    int program_errno = errno;
    if (lock_within(&lock, 2 * THREAD_PATIENCE)) {
        catch_up();
        pthread_mutex_unlock(&lock);
    }
    errno = program_errno;
}

void parents_check(void) {
    if (!parent_count || pthread_mutex_trylock(&lock))
        return;
    EACH(parent) {
        if (!parent->gone && kill(parent->pid, 0) && errno == ESRCH) {
            parent->gone = true;
            remove_link(parent);
        }
    }
    if (!exiting)
        stop_if_unwanted();
    pthread_mutex_unlock(&lock);
}

/* It waits for no command: the program does not, and a driver that is exiting may crash. */
static void *leave(void *status) {
    journal_lock();
    if ((intptr_t)status != UNKNOWN_STATUS)
        journal_file_note_exit((int)(intptr_t)status);
    journal_unlock();
    while (state == STOPPING)
        pause_polling(0);
    collector_stop();
    if (state == RECORDING)
        in_flight_collect_all();
    parents_check();
    has_exited = true;
    return NULL;
}

/* A signal's handler may call `exit` while this very thread holds one of our locks. */
static void at_exit(int status, void *unused) {
    (void)unused;
    pthread_t thread;
    if (atomic_exchange(&exiting, true) || thread_start(&thread, leave, (void *)(intptr_t)status))
        return;
    pthread_detach(thread);
    for (int64_t since = now(); !has_exited && now() - since < THREAD_PATIENCE;)
        pause_polling(since);
}

void parents_guard_exit(void) {
    static atomic_bool registered;
    if (parent_count && !atomic_exchange(&registered, true))
        ON_EXIT(at_exit);
}

void parents_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    EACH(parent) {
        *parent = (Parent){.pid = parent->pid, .control = parent->control, .gone = parent->gone};
    }
    versions = 0;
    state = IDLE;
    exiting = has_exited = false;
}
