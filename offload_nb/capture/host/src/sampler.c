#define _GNU_SOURCE
#include "sampler.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "safe_copy.h"
#include "thread_start.h"
#include "thread_status.h"

#define INTERVAL (1 * MILLISECONDS)
#define PAUSE_PATIENCE (200 * MILLISECONDS)

/* The interval doubles each time a recording adds this many rows, so memory grows with the
 * logarithm of its length. It also grows so that sampling takes only a part of one core. */
enum { ROWS_PER_DOUBLING = 1 << 16, MAX_DOUBLINGS = 10, MAX_ROWS = 1 << 22, PARTS_OF_A_CORE = 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Rows recordings = {.row_size = sizeof(Start)};
static bool alive, paused, hurried;
static pid_t own_tid;
static int64_t interval = INTERVAL;

static int64_t rows_held(void) {
    return (int64_t)stretches.count + stack_table.stacks.count + stack_table.characters.count / 8;
}

static bool is_full(void) {
    return rows_held() >= MAX_ROWS || out_of_memory;
}

/* The newest recording has its way. */
static int64_t next_interval(int64_t usual_cost) {
    int64_t newest = 0;
    for (int32_t i = 0; i < recordings.count; i++) {
        const Start *start = rows_at(&recordings, i);
        newest = start->rows > newest ? start->rows : newest;
    }
    int64_t doublings = (rows_held() - newest) / ROWS_PER_DOUBLING;
    int64_t for_memory = INTERVAL << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
    return for_memory > usual_cost * PARTS_OF_A_CORE ? for_memory : usual_cost * PARTS_OF_A_CORE;
}

/* From Linux 6.12, a thread that asks for short turns gets a busy core sooner when it wakes. */
static void ask_for_short_turns(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0L, &attributes, sizeof attributes, 0L) ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = MILLISECONDS / 10;
    syscall(SYS_sched_setattr, 0L, &attributes, 0L);
}

static pthread_cond_t wake; /* on the monotonic clock */

static void sleep_for(int64_t duration) {
    static unsigned ticks;
    if (hurried && ++ticks % 64)
        return;
    if (hurried) { /* a recording may want to stop */
        pthread_mutex_unlock(&lock);
        sched_yield();
        pthread_mutex_lock(&lock);
        return;
    }
    int64_t until = now() + duration;
    struct timespec time = {until / 1000000000, until % 1000000000};
    pthread_cond_timedwait(&wake, &lock, &time);
}

static void *run(void *unused) {
    pthread_setname_np(pthread_self(), "offload_sampler");
    status_isolate();
    ask_for_short_turns();
    pthread_mutex_lock(&lock);
    own_tid = (pid_t)syscall(SYS_gettid);
    uint64_t random = HASH_SEED ^ (uint64_t)own_tid;
    int64_t used = read_clock(CLOCK_THREAD_CPUTIME_ID), cost = 0, usual_cost = 0;
    while (recordings.count && !paused) {
        /* Uneven, so as not to fall in step with a loop. */
        random = hash_word(random, (uint64_t)used);
        sleep_for(interval * 3 / 4 + (int64_t)(random % (uint64_t)(interval / 2)));
        if (recordings.count && !paused && !is_full())
            stretches_sample(interval, cost);
        cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - used;
        used += cost;
        usual_cost += (cost - usual_cost) / 32;
        interval = next_interval(usual_cost);
    }
    stretches_drop_threads();
    alive = false;
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Needs the lock. */
static int ensure_thread(void) {
    if (alive || paused)
        return 0;
    pthread_t thread;
    int error = thread_start(&thread, run, NULL);
    if ((alive = !error))
        pthread_detach(thread);
    return error;
}

int sampler_join(Start *start) {
    pthread_mutex_lock(&lock);
    int error = safe_copy_open() ? ensure_thread() : errno;
    if (!error) {
        *start = (Start){stretches_cut(), rows_held()};
        error = rows_append(&recordings, start) == NONE ? ENOMEM : 0;
        if (interval > 4 * INTERVAL)
            pthread_cond_signal(&wake);
        interval = INTERVAL;
    }
    pthread_mutex_unlock(&lock);
    return error;
}

Taken sampler_leave(int64_t since) {
    pthread_mutex_lock(&lock);
    Taken taken = {ROWS_OF(Stretch), EMPTY_STACK_TABLE, interval, is_full()};
    for (int32_t i = 0; i < stretches.count; i++)
        if (((Stretch *)rows_at(&stretches, i))->first >= since)
            rows_extend(&taken.stretches, rows_at(&stretches, i), 1);
    if (taken.stretches.count)
        taken.stacks = stack_table_copy(&stack_table);
    for (int32_t i = 0; i < recordings.count; i++)
        if (((Start *)rows_at(&recordings, i))->since == since) {
            rows_remove(&recordings, i);
            break;
        }
    if (!recordings.count)
        stretches_clear();
    pthread_mutex_unlock(&lock);
    return taken;
}

bool sampler_pause(void) {
    int64_t until = now() + PAUSE_PATIENCE;
    pthread_mutex_lock(&lock);
    bool was_alive = paused = alive;
    pthread_cond_signal(&wake);
    while ((alive || (own_tid && !syscall(SYS_tgkill, (long)getpid(), (long)own_tid, 0L))) &&
           now() < until) {
        pthread_mutex_unlock(&lock);
        nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
        pthread_mutex_lock(&lock);
    }
    own_tid = 0;
    pthread_mutex_unlock(&lock);
    return was_alive;
}

void sampler_resume(void) {
    pthread_mutex_lock(&lock);
    paused = false;
    if (recordings.count)
        ensure_thread();
    pthread_mutex_unlock(&lock);
}

void sampler_hurry(bool on) {
    pthread_mutex_lock(&lock);
    hurried = on;
    pthread_mutex_unlock(&lock);
}

static void make_condition(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&wake, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&lock);
}

static void start_afresh(void) {
    alive = paused = false;
    own_tid = 0;
    rows_clear(&recordings);
    stretches_after_fork();
    stretches_clear();
    make_condition();
    after_fork();
}

void sampler_guard_forks(void) {
    make_condition();
    pthread_atfork(before_fork, after_fork, start_afresh);
}
