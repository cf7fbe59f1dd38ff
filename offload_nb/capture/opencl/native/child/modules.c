#define _GNU_SOURCE
#include "modules.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../src/libraries.h"
#include "stacks.h"

typedef struct {
    uintptr_t code, bias;
    uint64_t key;
} Search;

static Map file_by_module;

/* Not by `dladdr`, whose lock a thread may hold while it waits for the journal's. */
static int find_module(struct dl_phdr_info *module, size_t size, void *state) {
    (void)size;
    Search *search = state;
    if (!library_contains(module, search->code))
        return false;
    search->bias = module->dlpi_addr;
    /* After an unloading, another library may lie at the same place. */
    search->key = hash_word(hash_word(HASH_SEED, KEY(module->dlpi_phdr)), module->dlpi_subs);
    return true;
}

static int32_t describe(const char *path) {
    struct stat file;
    if (stat(path, &file)) /* the kernel has added " (deleted)" to it */
        file = (struct stat){0};
    char *text;
    int size = asprintf(&text, "%ju %jd %jd %s", (uintmax_t)file.st_ino, (intmax_t)file.st_size,
                        (intmax_t)file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec, path);
    if (size < 0)
        return NONE;
    int32_t row = stack_table_function(&caller_stacks, (Text){text, size, 1}, (Text){"", 0, 1}, 0);
    free(text);
    return row;
}

/* The dynamic linker's name for a file can be relative, and it has none for the program. */
static int32_t file_mapped_at(uintptr_t code) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return NONE;
    int32_t row = NONE;
    char *line = NULL;
    for (size_t room = 0; row == NONE && getline(&line, &room, maps) > 0;) {
        uintptr_t start, end;
        char *path = strchr(line, '/');
        if (path && sscanf(line, "%" SCNxPTR "-%" SCNxPTR, &start, &end) == 2 &&
            code - start < end - start)
            row = describe(strsep(&path, "\n"));
    }
    free(line);
    fclose(maps);
    return row;
}

bool module_locate(uintptr_t code, int32_t *file, int32_t *address) {
    Search search = {.code = code};
    if (!dl_iterate_phdr(find_module, &search) || code - search.bias > INT32_MAX)
        return false;
    if ((*file = (int32_t)map_get(&file_by_module, search.key)) == NONE)
        map_set(&file_by_module, search.key, *file = file_mapped_at(code));
    *address = (int32_t)(code - search.bias);
    return *file != NONE;
}
