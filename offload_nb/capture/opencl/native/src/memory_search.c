#define _GNU_SOURCE
#include "memory_search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "journal.h"
#include "libraries.h"

#define PATIENCE (3000 * MILLISECONDS)         /* of this thread's CPU time */
#define LARGEST_MAPPING (UINT64_C(1) << 40)    /* beyond it is a sanitizer's map of the rest */
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62) /* in an entry of /proc/self/pagemap */

enum { CHUNK_BYTES = 1 << 18, SMALLEST_PAGE = 4096 };

typedef struct Search Search;

struct Search {
    void (*visit)(Search *, uintptr_t word, uintptr_t at); /* for each word with those low bits */
    void *const *wanted;
    int length;
    int *counts;
    Rows *followers;
    uintptr_t stack_bottom, frame, page_size;
    int memory, pagemap; /* reading these files cannot fault, whatever other threads unmap */
    int64_t give_up_at;
    bool has_low_bits[1 << 16];
    uintptr_t words[CHUNK_BYTES / sizeof(uintptr_t)];
};

/* Python keeps 30 bits in each 32. */
static uintptr_t as_python_digits(uint64_t address) {
    return (uintptr_t)((address & ((1 << 30) - 1)) | address >> 30 << 32);
}

static void count_word(Search *search, uintptr_t word, uintptr_t at) {
    for (int i = 0; i < search->length; i++) {
        uintptr_t function = (uintptr_t)search->wanted[i];
        search->counts[i] += (word == function || word == as_python_digits(function)) &&
                             !in_same_library((void *)at, (void *)function);
    }
}

static void keep_follower(Search *search, uintptr_t word, uintptr_t at) {
    void *next;
    if (word != (uintptr_t)search->wanted[0] ||
        pread(search->memory, &next, sizeof next, (off_t)(at + sizeof word)) != sizeof next)
        return;
    for (int32_t i = 0; i < search->followers->count; i++)
        if (*(void **)rows_at(search->followers, i) == next)
            return;
    rows_append(search->followers, &next);
}

static bool is_our_copy(const Search *search, uintptr_t at) {
    return at - (uintptr_t)search < sizeof *search ||
           (search->stack_bottom <= at && at < search->frame);
}

static void search_pages(Search *search, uintptr_t start, size_t size) {
    ssize_t got = pread(search->memory, search->words, size, (off_t)start);
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *search->words; i++) {
        uintptr_t word = search->words[i], at = start + i * sizeof word;
        if (search->has_low_bits[(uint16_t)word] && !is_our_copy(search, at))
            search->visit(search, word, at);
    }
}

/* Most of a stack or an arena was never touched, and is skipped. */
static void search_chunk(Search *search, uintptr_t start, size_t size) {
    uint64_t entries[CHUNK_BYTES / SMALLEST_PAGE];
    size_t page = search->page_size, pages = size / page, wanted = pages * sizeof *entries;
    off_t offset = (off_t)(start / page * sizeof *entries);
    if (pread(search->pagemap, entries, wanted, offset) != (ssize_t)wanted)
        memset(entries, 0xFF, sizeof entries);
    for (size_t first = 0, stop; first < pages; first = stop + 1) {
        for (stop = first; stop < pages && entries[stop] & PRESENT_OR_SWAPPED;)
            stop++;
        if (stop > first)
            search_pages(search, start + first * page, (stop - first) * page);
    }
}

static bool search_mapping(Search *search, const char *line) {
    uintptr_t start, end;
    char access[5];
    if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s", &start, &end, access) != 3)
        return false;
    if (access[1] != 'w' || access[3] != 'p' || strstr(line, " /dev/") ||
        end - start > LARGEST_MAPPING)
        return true;
    for (; start < end && read_clock(CLOCK_THREAD_CPUTIME_ID) < search->give_up_at;
         start += CHUNK_BYTES)
        search_chunk(search, start, end - start < CHUNK_BYTES ? end - start : CHUNK_BYTES);
    return start >= end;
}

static bool search_mappings(Search *search) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    bool whole = true;
    for (size_t room = 0; whole && getline(&line, &room, maps) > 0;)
        whole = search_mapping(search, line);
    free(line);
    fclose(maps);
    return whole;
}

static uintptr_t stack_bottom(void) {
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return UINTPTR_MAX;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)bottom;
}

static Search *new_search(void *const *wanted, int length, const void *frame) {
    /* Not from malloc, which would keep our copies for a later search to find. */
    Search *search =
        mmap(NULL, sizeof *search, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (search == MAP_FAILED)
        return NULL;
    search->wanted = wanted;
    search->length = length;
    search->stack_bottom = stack_bottom();
    search->frame = (uintptr_t)frame;
    search->page_size = sysconf(_SC_PAGESIZE);
    search->memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    search->pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    search->give_up_at = read_clock(CLOCK_THREAD_CPUTIME_ID) + PATIENCE;
    for (int i = 0; i < length; i++)
        search->has_low_bits[(uint16_t)(uintptr_t)wanted[i]] = true;
    return search;
}

static bool run_and_free(Search *search) {
    bool whole = search->memory >= 0 && search_mappings(search);
    close(search->memory);
    close(search->pagemap);
    munmap(search, sizeof *search);
    return whole;
}

bool memory_count_pointers(void *const *functions, int *counts, int length, const void *frame) {
    Search *search = new_search(functions, length, frame);
    if (!search)
        return false;
    search->visit = count_word;
    search->counts = counts;
    return run_and_free(search);
}

bool memory_find_followers(void *pointer, Rows *followers) {
    Search *search = new_search(&pointer, 1, __builtin_frame_address(0));
    if (!search)
        return false;
    search->visit = keep_follower;
    search->followers = followers;
    return run_and_free(search);
}

bool memory_equals(const void *unsure, const void *expected, size_t size) {
    char found[size];
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    bool is_read = pread(memory, found, size, (off_t)(uintptr_t)unsure) == (ssize_t)size;
    close(memory);
    return is_read && !memcmp(found, expected, size);
}
