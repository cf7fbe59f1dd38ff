#define _GNU_SOURCE
#include "journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal.h"
#include "platforms.h"
#include "stacks.h"

enum { MAX_TABLES_IN_FILE = 32, MAX_EXTENTS = 512 };

typedef struct {
    int64_t table, offset, size;
} Extent;

typedef struct {
    char magic[32];   /* written last */
    char layout[480]; /* "table:row size" for each table, in order */
    int64_t pid, ticks_at_birth;
    int64_t born_by; /* the latest instant at which the process can have started */
    int64_t has_python;
    int64_t cut_at;
    int64_t error; /* why the file could not grow */
    int64_t exited_at, exit_status, cpu_ns;
    int64_t extent_count, platform_count;
    int32_t counts[MAX_TABLES_IN_FILE];
    Extent extents[MAX_EXTENTS];
    PlatformFacts platforms[MAX_PLATFORMS];
    char command[8192]; /* its arguments, each ending in a zero */
    char directory[1024];
} Header;

#define ADDRESS(name, type) &journal.name,
static Rows *const tables[] = {JOURNAL_TABLES(ADDRESS) & caller_stacks.stacks,
                               &caller_stacks.functions, &caller_stacks.characters};
enum { TABLES = sizeof tables / sizeof *tables, FIRST_OF_STACKS = TABLES - 3 };

static Header *header;
static size_t mapped[TABLES], length;
static int file;
static struct stat identity;

static size_t whole_pages(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

/* A program may close descriptors that it did not open. */
static bool file_is_ours(void) {
    struct stat found;
    return !fstat(file, &found) && found.st_ino == identity.st_ino &&
           found.st_dev == identity.st_dev;
}

/* Going past the limit on a file's size would raise SIGXFSZ. */
static int lengthen(size_t size) {
    struct rlimit limit;
    if (!file_is_ours())
        return EBADF;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && length + size > limit.rlim_cur)
        return EFBIG;
    int error;
    while ((error = posix_fallocate(file, (off_t)length, (off_t)size)) == EINTR)
        continue;
    length += error ? 0 : size;
    return error;
}

static char *map_extents(int table, size_t size) {
    char *data = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *at = data;
    if (data == MAP_FAILED)
        return NULL;
    for (const Extent *extent = header->extents; at < data + size; extent++) {
        if (extent->table != table)
            continue;
        if (mmap(at, extent->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                 extent->offset) == MAP_FAILED) {
            munmap(data, size);
            return NULL;
        }
        at += extent->size;
    }
    return data;
}

static int add_extent(int table, size_t size) {
    Extent extent = {table, (int64_t)length, (int64_t)size};
    int error = header->extent_count < MAX_EXTENTS ? lengthen(size) : EFBIG;
    if (error)
        return error;
    header->extents[header->extent_count] = extent;
    char *data = map_extents(table, mapped[table] + size);
    if (!data)
        return ENOMEM;
    header->extent_count++;
    if (mapped[table])
        munmap(tables[table]->data, mapped[table]);
    mapped[table] += size;
    size_t capacity = mapped[table] / tables[table]->row_size;
    tables[table]->data = data;
    tables[table]->capacity = capacity < INT32_MAX ? (int32_t)capacity : INT32_MAX;
    return 0;
}

static bool grow(Rows *rows, size_t capacity) {
    int table = 0, program_errno = errno;
    while (tables[table] != rows)
        table++;
    if (!header->error)
        header->error = add_extent(table, whole_pages(capacity * rows->row_size) - mapped[table]);
    errno = program_errno;
    return !header->error;
}

static void read_file(const char *path, char *text, size_t size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? 0 : read(descriptor, text, size - 1);
    text[got > 0 ? got : 0] = 0;
    if (descriptor >= 0)
        close(descriptor);
}

static void describe_process(void) {
    char stat[1024];
    read_file("/proc/self/stat", stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    for (int i = 2; field && i < 22; i++) /* see proc_pid_stat(5) */
        field = strchr(field + 1, ' ');
    header->pid = getpid();
    header->ticks_at_birth = field ? atoll(field) : 0;
    int64_t tick = 1000 * MILLISECONDS / sysconf(_SC_CLK_TCK);
    int64_t age = read_clock(CLOCK_BOOTTIME) - (header->ticks_at_birth + 1) * tick;
    header->born_by = now() - (age > 0 ? age : 0);
    header->has_python = stacks_are_python;
    header->cut_at = header->exited_at = header->cpu_ns = NONE;
    read_file("/proc/self/cmdline", header->command, sizeof header->command);
    if (!getcwd(header->directory, sizeof header->directory))
        header->directory[0] = 0;
    char *at = header->layout;
#define DESCRIBE(name, type) at += sprintf(at, #name ":%zu ", sizeof(type));
    JOURNAL_TABLES(DESCRIBE)
    DESCRIBE(stacks, StackRow) DESCRIBE(functions, FunctionRow) DESCRIBE(code_points, uint32_t)
}

int journal_file_begin(int descriptor) {
    file = descriptor;
    length = 0;
    int error = fstat(file, &identity) ? errno : lengthen(whole_pages(sizeof *header));
    void *page = error ? NULL : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error || page == MAP_FAILED) {
        close(file);
        return error ? error : ENOMEM;
    }
    header = page;
    describe_process();
    for (int i = 0; i < TABLES; i++) {
        Rows old = *tables[i];
        *tables[i] = (Rows){.row_size = old.row_size, .grow = grow};
        if (old.count && rows_extend(tables[i], old.data, old.count) == NONE) {
            error = (int)header->error;
            *tables[i] = old;
            journal_file_end(true);
            out_of_memory = false;
            return error;
        }
        rows_clear(&old);
    }
    journal.in_file = true;
    journal_file_note_platforms();
    atomic_thread_fence(memory_order_release);
    strcpy(header->magic, "offload_nb journal 1");
    return 0;
}

void journal_file_end(bool keep_rows) {
    if (!header)
        return;
    for (int i = 0; i < TABLES; i++) {
        Rows old = *tables[i];
        if (!old.grow)
            continue;
        *tables[i] = (Rows){.row_size = old.row_size};
        if ((keep_rows || i >= FIRST_OF_STACKS) &&
            rows_extend(tables[i], old.data, old.count) == NONE)
            journal.id = 0; /* no hook may look for its rows */
        if (mapped[i])
            munmap(old.data, mapped[i]);
        mapped[i] = 0;
    }
    munmap(header, whole_pages(sizeof *header));
    header = NULL;
    journal.in_file = false;
    if (file_is_ours())
        close(file);
}

/* Rows are published before those that refer to them. */
void journal_file_publish(void) {
    header->cut_at = journal.cut_at;
    for (int i = TABLES; i--;)
        __atomic_store_n(&header->counts[i], tables[i]->count, __ATOMIC_RELEASE);
}

void journal_file_note_platforms(void) {
    if (header)
        header->platform_count = platforms_describe(header->platforms);
}

void journal_file_note_exit(int status) {
    if (!header)
        return;
    header->exit_status = status & 0xFF;
    header->cpu_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    header->exited_at = now();
}
