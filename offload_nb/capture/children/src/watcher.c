#define _GNU_SOURCE
#include "watcher.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"
#include "procfs.h"
#include "thread_start.h"

#define PERIOD (20 * MILLISECONDS)

/* The descriptors are taken from the program's allowance, and are at most one of so many parts
 * of it. A look is followed by a rest that is so many times as long. */
enum { MAX_PIDFDS = 192, PARTS = 16, REST = 50 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static Descendant *list;
static size_t count, capacity;
static int pidfds, searched_at_pid;
static int64_t next_search;

static Control *control;
static const char *token;
static int messages;
static struct stat pipe_identity; /* of both its ends */
static uintptr_t turn;            /* odd while it watches; a thread ends once this has moved on */
static bool paused;
static atomic_int threads, latest_tid; /* those that run, and the last to end */

#define EACH(each) for (Descendant *each = list; each < list + count; each++)

static bool lives(const Descendant *descendant) {
    return descendant->ended_at < 0;
}

static int open_pidfd(pid_t pid) {
    enum { PIDFD_OPEN = 434 }; /* older headers lack it */
    bool has_room = pidfds < MAX_PIDFDS && pidfds < sysconf(_SC_OPEN_MAX) / PARTS;
    int pidfd = pid && has_room ? (int)syscall(PIDFD_OPEN, pid, 0) : -1;
    pidfds += pidfd >= 0;
    return pidfd;
}

/* A program may close descriptors that it did not open, and get their numbers for others. */
static bool is_pidfd(int descriptor) {
    enum { PIDFD_SEND_SIGNAL = 424, NO_SIGNAL = 0 };
    return !syscall(PIDFD_SEND_SIGNAL, descriptor, NO_SIGNAL, NULL, 0) || errno != EBADF;
}

static bool is_our_pipe(int descriptor) {
    struct stat found;
    return !fstat(descriptor, &found) && found.st_ino == pipe_identity.st_ino &&
           found.st_dev == pipe_identity.st_dev;
}

static void close_pidfd(Descendant *descendant) {
    if (descendant->pidfd >= 0) {
        if (is_pidfd(descendant->pidfd))
            close(descendant->pidfd);
        pidfds--;
    }
    descendant->pidfd = -1;
}

static Descendant *find_or_add(pid_t pid) {
    for (size_t i = 0; pid && i < count; i++)
        if (list[i].pid == pid && lives(&list[i]))
            return &list[i];
    if (count == capacity) {
        Descendant *longer = realloc(list, (2 * capacity + 8) * sizeof *list);
        if (!longer)
            return NULL;
        list = longer;
        capacity = 2 * capacity + 8;
    }
    list[count] = (Descendant){.found_at = now(),
                               .ended_at = pid ? -1 : now(),
                               .cpu_ns_when_seen = -1,
                               .pid = pid,
                               .pidfd = open_pidfd(pid),
                               .status = UNKNOWN_STATUS};
    return &list[count++];
}

static void add(pid_t pid) {
    find_or_add(pid);
}

static void read_messages(void) {
    if (!is_our_pipe(messages))
        return;
    for (Message message; read(messages, &message, sizeof message) == sizeof message;) {
        if (!message.pid && !*message.program)
            continue; /* only to wake the thread */
        Descendant *sender = find_or_add(message.pid);
        if (sender && message.pid) {
            sender->joined = true;
            sender->error = message.error ? message.error : sender->error;
            process_command(sender->pid, sender->command, sizeof sender->command);
        } else if (sender) {
            sender->traits = message.error;
            memcpy(sender->command, message.program, sizeof sender->command - 1);
        }
        control->heard += !!message.pid;
    }
}

static bool has_children(void) {
    siginfo_t info;
    return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

static void search(void) {
    int newest = has_children() ? newest_pid() : -1;
    if (newest < 0 || (newest && newest == searched_at_pid))
        return;
    searched_at_pid = newest;
    process_visit_children(getpid(), add);
    for (size_t i = 0; i < count; i++)
        if (lives(&list[i]))
            process_visit_children(list[i].pid, add);
}

static void note_ends(void) {
    size_t kept = 0;
    EACH(each) {
        if (lives(each) && process_has_ended(each->pid, each->pidfd, &each->status)) {
            each->ended_at = now();
            close_pidfd(each);
        }
        if (lives(each) || each->joined || each->traits & ~IS_REACHED)
            memmove(&list[kept++], each, sizeof *each);
    }
    count = kept;
}

/* The older a process, the less often it is looked at; and not again unless it has run. */
static void look_at(Descendant *descendant, bool closely) {
    int64_t cpu_ns = process_cpu_ns(descendant->pid), at = now();
    if (cpu_ns >= 0)
        descendant->cpu_ns = cpu_ns;
    if (!closely || descendant->joined || (cpu_ns >= 0 && cpu_ns == descendant->cpu_ns_when_seen))
        return;
    descendant->cpu_ns_when_seen = cpu_ns;
    int traits = process_traits(descendant->pid, token);
    if (traits >= 0) {
        if (traits & descendant->traits & IS_CONNECTING) /* twice, so it has failed */
            traits &= ~IS_REACHED;
        else if (traits & IS_CONNECTING) /* or it is a fork that is about to exec */
            traits |= IS_REACHED;
        descendant->traits = traits;
        process_command(descendant->pid, descendant->command, sizeof descendant->command);
    }
    int64_t rest = (at - descendant->found_at) / 4;
    descendant->next_look = at + (rest < 1000 * MILLISECONDS ? rest : 1000 * MILLISECONDS);
}

static void look_around(void) {
    int64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    search();
    EACH(each) {
        if (lives(each))
            look_at(each, now() >= each->next_look);
    }
    int64_t rest = REST * (read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    next_search = now() + (rest > PERIOD ? rest : PERIOD);
}

/* Nobody waits for it to end, which on a busy machine would take longer than all the rest. */
static void *run(void *own_turn) {
    struct pollfd watched[MAX_PIDFDS + 1];
    pthread_mutex_lock(&lock);
    while (turn == (uintptr_t)own_turn) {
        note_ends();
        read_messages();
        if (now() >= next_search)
            look_around();
        int size = 0;
        watched[size++] = (struct pollfd){.fd = messages, .events = POLLIN};
        EACH(each) {
            if (each->pidfd >= 0)
                watched[size++] = (struct pollfd){.fd = each->pidfd, .events = POLLIN};
        }
        pthread_mutex_unlock(&lock);
        poll(watched, size, PERIOD / MILLISECONDS);
        pthread_mutex_lock(&lock);
        if (watched->revents & ~POLLIN || !is_our_pipe(messages)) /* the program has closed it */
            break;
    }
    pthread_mutex_unlock(&lock);
    latest_tid = (int)syscall(SYS_gettid);
    threads--;
    return NULL;
}

Descendant *watcher_look(bool closely, size_t *copied) {
    pthread_mutex_lock(&lock);
    read_messages();
    search();
    EACH(each) {
        if (lives(each))
            look_at(each, closely);
    }
    note_ends();
    Descendant *copy = count ? malloc(count * sizeof *list) : NULL;
    *copied = copy ? count : 0;
    if (copy)
        memcpy(copy, list, count * sizeof *list);
    pthread_mutex_unlock(&lock);
    return copy;
}

void watcher_note_end(pid_t pid, int status) {
    int64_t at = now();
    pthread_mutex_lock(&lock);
    if (turn & 1)
        read_messages();
    EACH(each) { /* a search may have found it once more, as a zombie */
        if (each->pid == pid && (lives(each) || each->status == UNKNOWN_STATUS)) {
            each->status = status;
            each->ended_at = lives(each) || at < each->ended_at ? at : each->ended_at;
            close_pidfd(each);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void forget_all(void) {
    EACH(each) {
        close_pidfd(each);
    }
    free(list);
    list = NULL;
    count = capacity = 0;
    searched_at_pid = 0;
}

static void start_thread(void) {
    pthread_t thread;
    threads++;
    if (thread_start(&thread, run, (void *)turn))
        threads--;
    else
        pthread_detach(thread);
    paused = false;
}

void watcher_start(Control *page, int pipe, const char *name) {
    pthread_mutex_lock(&lock);
    control = page;
    messages = pipe;
    fstat(pipe, &pipe_identity);
    token = name;
    read_messages(); /* those that came too late for the last recording */
    forget_all();
    control->heard = control->sent;
    next_search = 0;
    turn |= 1;
    pthread_mutex_unlock(&lock);
    start_thread();
}

static void wake_thread(void) {
    if (!is_our_pipe(control->pipe))
        return;
    ssize_t written = write(control->pipe, &(Message){0}, sizeof(Message));
    (void)written; /* or else it wakes within a period */
}

void watcher_stop(void) {
    pthread_mutex_lock(&lock);
    turn += turn & 1;
    forget_all();
    pthread_mutex_unlock(&lock);
    paused = false;
    wake_thread();
}

/* The thread of a recording that has just stopped is waited for too. */
bool watcher_pause(void) {
    pthread_mutex_lock(&lock);
    paused = turn & 1;
    turn += 2;
    pthread_mutex_unlock(&lock);
    if (paused)
        wake_thread();
    for (int64_t since = now(); now() - since < 10 * PERIOD;) {
        if (!threads && (!latest_tid || syscall(SYS_tgkill, getpid(), latest_tid, 0)))
            break;
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
    latest_tid = 0;
    return paused;
}

void watcher_resume(void) {
    if (paused)
        start_thread();
}

/* The thread may have been changing the list, so that is abandoned. */
void watcher_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    turn = threads = latest_tid = 0;
    paused = false;
    list = NULL;
    count = capacity = 0;
    pidfds = searched_at_pid = 0;
}
