#define _GNU_SOURCE
#include "libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "containers.h"

static atomic_ullong loads_visited;

typedef struct {
    Rows paths;
    unsigned long long loads;
} Listing;

static int list(struct dl_phdr_info *library, size_t size, void *state) {
    (void)size;
    Listing *listing = state;
    listing->loads = library->dlpi_adds;
    if (listing->loads == loads_visited)
        return true;
    char *path = strdup(library->dlpi_name);
    if (path && rows_append(&listing->paths, &path) == NONE)
        free(path);
    return false;
}

/* They are listed first, because `dlopen` inside `dl_iterate_phdr` can deadlock. */
void libraries_visit_if_new(bool (*visit)(void *)) {
    Listing listing = {.paths = ROWS_OF(char *)};
    dl_iterate_phdr(list, &listing);
    for (int32_t i = 0; i < listing.paths.count; i++) {
        char *path = *(char **)rows_at(&listing.paths, i);
        void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (library && !visit(library))
            dlclose(library);
        free(path);
    }
    rows_clear(&listing.paths);
    loads_visited = listing.loads;
    dlerror(); /* our failed look-ups are not the program's */
}

static void *library_at(const void *address) {
    Dl_info library;
    return dladdr(address, &library) ? library.dli_fbase : NULL;
}

void *library_symbol(void *library, const char *name) {
    struct link_map *own;
    void *symbol = dlsym(library, name);
    bool is_own =
        symbol && !dlinfo(library, RTLD_DI_LINKMAP, &own) && in_same_library(symbol, own->l_ld);
    return is_own ? symbol : NULL;
}

bool in_same_library(const void *address, const void *other) {
    return library_at(address) && library_at(address) == library_at(other);
}

typedef struct {
    uintptr_t address;
    const char *text;
} Search;

bool library_contains(const struct dl_phdr_info *library, uintptr_t address) {
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (library->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static int search_constants(struct dl_phdr_info *library, size_t size, void *state) {
    (void)size;
    const Search *search = state;
    if (!library_contains(library, search->address))
        return false;
    for (int i = library->dlpi_phnum; i--;) { /* constants come after the code */
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(library->dlpi_addr + segment->p_vaddr), segment->p_filesz, search->text,
                   strlen(search->text)))
            return true;
    }
    return false;
}

bool library_mentions(const void *address, const char *text) {
    return dl_iterate_phdr(search_constants, &(Search){(uintptr_t)address, text});
}
