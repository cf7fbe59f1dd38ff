/* Opens drivers as a loader without layers does: OCL_ICD_FILENAMES first, and then its own. */
#include <dlfcn.h>
#include <stdlib.h>

typedef void *GetFunction(const char *);
typedef int GetPlatforms(unsigned, void *, unsigned *);
typedef void *CreateContext(void *, unsigned, void *, void *, void *, int *);

static void ***platform_of(const char *path) {
    void *library = path ? dlopen(path, RTLD_NOW) : NULL, ***platform = NULL;
    GetFunction *get_function = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    GetPlatforms *get_platforms = get_function ? get_function("clIcdGetPlatformIDsKHR") : NULL;
    if (get_platforms)
        get_platforms(1, &platform, NULL);
    return platform;
}

void start_and_create_context(void) {
    int error;
    platform_of(getenv("OCL_ICD_FILENAMES"));
    void ***platform = platform_of(getenv("PLAIN_LOADER_DRIVER"));
    ((CreateContext *)(*platform)[4])(NULL, 0, NULL, NULL, NULL, &error);
}
