#define _GNU_SOURCE
#include "redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bytes.h"

typedef struct {
    const char *library, *symbol;
    void *replacement;
    Bytes found; /* of Library */
} Request;

typedef struct dl_phdr_info Library;

static const Elf64_Phdr *segment(const Library *library, uint32_t type) {
    for (int i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == type)
            return &library->dlpi_phdr[i];
    return NULL;
}

static uintptr_t dynamic_value(const Library *library, int64_t tag) {
    const Elf64_Phdr *dynamic = segment(library, PT_DYNAMIC);
    if (!dynamic)
        return 0;
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(library->dlpi_addr + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc turns these offsets into addresses as it loads a library; musl leaves them. */
static const void *dynamic_table(const Library *library, int64_t tag) {
    uintptr_t value = dynamic_value(library, tag);
    return (const void *)(value && value < library->dlpi_addr ? library->dlpi_addr + value : value);
}

static void overwrite(const Library *library, void **entry, void *replacement) {
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)entry & -page_size;
    const Elf64_Phdr *relro = segment(library, PT_GNU_RELRO);
    uintptr_t from = relro ? library->dlpi_addr + relro->p_vaddr : 0;
    bool read_only =
        relro && page >= (from & -page_size) && page < ((from + relro->p_memsz) & -page_size);
    if (*entry == replacement ||
        (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE)))
        return;
    *entry = replacement;
    if (read_only)
        mprotect((void *)page, page_size, PROT_READ);
}

static void redirect_in(const Library *library, const Request *request, int64_t table_tag,
                        int64_t size_tag) {
    const Elf64_Rela *relocations = dynamic_table(library, table_tag);
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    size_t count = dynamic_value(library, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, request->symbol))
            overwrite(library, (void **)(library->dlpi_addr + relocations[i].r_offset),
                      request->replacement);
}

static bool is_wanted(const Library *library, const Request *request) {
    const char *file = strrchr(library->dlpi_name, '/');
    return sizeof(void *) == sizeof(Elf64_Addr) && file &&
           !strncmp(file + 1, request->library, strlen(request->library));
}

static int visit(Library *library, size_t size, void *request) {
    (void)size;
    if (is_wanted(library, request)) {
        /* Which of the two holds a call depends on how the library was compiled. */
        redirect_in(library, request, DT_JMPREL, DT_PLTRELSZ);
        redirect_in(library, request, DT_RELA, DT_RELASZ);
    }
    return 0;
}

void redirect_import(const char *library, const char *symbol, void *replacement) {
    dl_iterate_phdr(visit, &(Request){library, symbol, .replacement = replacement});
}

/* The variables that start as zero lie in the part of a segment that is not in the file. */
static void replace_in_variables(const Library *library, void *original, void *replacement) {
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *part = &library->dlpi_phdr[i];
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t base = library->dlpi_addr + part->p_vaddr;
        void **word = (void **)((base + part->p_filesz + sizeof *word - 1) & -sizeof *word);
        for (; (uintptr_t)(word + 1) <= base + part->p_memsz; word++)
            if (*word == original)
                *word = replacement;
    }
}

static int collect(Library *library, size_t size, void *data) {
    (void)size;
    Request *request = data;
    if (is_wanted(library, request))
        bytes_add(&request->found, library, sizeof *library);
    return 0;
}

void redirect_pointers(const char *library, const char *symbol,
                       void *(*replacement_for)(void *original)) {
    /* Collected first, since dlopen must not be called from within the loader's own loop. */
    Request request = {.library = library};
    dl_iterate_phdr(collect, &request);
    const Library *found = (const Library *)request.found.data;
    for (size_t i = 0; i < request.found.length / sizeof *found; i++) {
        void *handle = dlopen(found[i].dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
        void *original = handle ? dlsym(handle, symbol) : NULL;
        if (original)
            replace_in_variables(&found[i], original, replacement_for(original));
        if (handle)
            dlclose(handle);
    }
    free(request.found.data);
}
