#include "pocl_binary.h"

#include <ctype.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "redirect.h"
#include "refusals.h"

/* Overwrites the start of the program's hash, which is its folder in the cache. The variant
 * follows. Real hashes are in capitals. */
#define MARK "tr/aced"

typedef int BuildGeneric(void *program, uint32_t device);

static _Thread_local bool skipping;

/* A process can hold more than one PoCL, and each has a function of its own. */
#define LIBRARIES 4
static BuildGeneric *originals[LIBRARIES];

#define STAND_IN(i)                                                                                \
    static int stand_in_##i(void *program, uint32_t device) {                                      \
        return skipping ? 0 : originals[i](program, device);                                       \
    }
STAND_IN(0)
STAND_IN(1)
STAND_IN(2)
STAND_IN(3)

static void *stand_in_for(void *original) {
    static BuildGeneric *const stand_ins[] = {stand_in_0, stand_in_1, stand_in_2, stand_in_3};
    for (int i = 0; i < LIBRARIES; i++) {
        if (!originals[i] || originals[i] == (BuildGeneric *)original) {
            originals[i] = (BuildGeneric *)original;
            return (void *)stand_ins[i];
        }
    }
    return original;
}

static void install_stand_ins(void) {
    redirect_pointers("libpocl", "pocl_driver_build_poclbinary", stand_in_for);
}

void pocl_skip_generic_kernels(bool skip) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_stand_ins);
    skipping = skip;
}

static bool is_hash(const char *text) {
    return !strncmp(text, "_UNCACHED_", 10) ||
           (isupper((unsigned char)text[0]) && isupper((unsigned char)text[1]) && text[2] == '/');
}

char *pocl_mark(const char *binary, size_t size, const char *options, int variant,
                const char **refusal) {
    enum { HEADER = 80, OLDER_HASH = 32, NEWER_HASH = 36 };
    bool known = size >= HEADER && !strcmp(binary, "poclbin");
    bool older = known && is_hash(binary + OLDER_HASH);
    char *marked = NULL;
    if (!older && !(known && is_hash(binary + NEWER_HASH)))
        *refusal = "its program's binary is in a format that is not known";
    else if (older && (strstr(options, "-cl-std=CL2") || strstr(options, "-cl-std=CL3")))
        *refusal = "this PoCL does not tell whether a program built with that -cl-std has global "
                   "variables, which a traced kernel would not share";
    else if (!(marked = malloc(size)))
        *refusal = NO_MEMORY;
    if (!marked)
        return NULL;
    memcpy(marked, binary, size);
    char *hash = marked + (older ? OLDER_HASH : NEWER_HASH);
    memcpy(hash, MARK, strlen(MARK));
    hash[strlen(MARK)] = (char)('0' + variant);
    return marked;
}

int pocl_variant_of(const char *path) {
    const char *mark = strstr(path, "/" MARK);
    return mark ? mark[strlen("/" MARK)] - '0' : -1;
}
