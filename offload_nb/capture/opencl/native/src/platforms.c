#define _GNU_SOURCE
#include "platforms.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "../layer/layer.h"
#include "calls.h"
#include "extensions.h"
#include "journal.h"
#include "libraries.h"
#include "stacks.h"

typedef void *GetFunction(const char *name);
typedef cl_int GetPlatforms(cl_uint room, cl_platform_id *, cl_uint *count);

/* The journal's lock guards these. */
static Platform platforms[MAX_PLATFORMS];
static int platform_count;

int platforms_describe(PlatformFacts found[MAX_PLATFORMS]) {
    for (int i = 0; i < platform_count; i++) {
        const Driver *driver = platforms[i].driver;
        found[i].handle = KEY(platforms[i].handle);
        memcpy(found[i].name, platforms[i].name, sizeof found[i].name);
        found[i].state =
            driver && driver->may_lack_table ? PLATFORM_PARTLY_HOOKED : platforms[i].state;
        found[i].bypassed = driver && driver->bypassed;
    }
    return platform_count;
}

static void remember(const Platform *platform) {
    journal_lock();
    int i = 0;
    while (i < platform_count && platforms[i].handle != platform->handle)
        i++;
    if (i < MAX_PLATFORMS) {
        platforms[i] = *platform;
        platform_count += i == platform_count;
    }
    journal_file_note_platforms();
    journal_unlock();
}

/* A table may end after the last function of its platform's version. */
static int slots_of(const char *version) {
    int major = 0, minor = 0;
    sscanf(version, "OpenCL %2d.%2d", &major, &minor);
#define AT_LEAST(first, second, slots)                                                             \
    if (major * 100 + minor >= first * 100 + second)                                               \
        return slots;
    SLOTS_BY_VERSION(AT_LEAST)
    return 0;
}

static Traits traits_of(const char *name) {
    bool is_oclgrind = !strcmp(name, "Oclgrind");
    return (Traits){.submits_when_ready = !strcmp(name, "Portable Computing Language"),
                    .stalls_on_user_event = is_oclgrind || !strcmp(name, "rusticl"),
                    .runs_in_flush = is_oclgrind,
                    .lists_extensions_on_heap = !strcmp(name, "Intel(R) OpenCL") ||
                                                strstr(name, "Intel(R) FPGA Emulation")};
}

static void add_platform(cl_platform_id handle, clGetPlatformInfo_fn *get_info) {
    Platform platform = {.handle = handle, .state = PLATFORM_TOO_OLD};
    char version[512] = "";
    get_info(handle, CL_PLATFORM_NAME, sizeof platform.name - 1, platform.name, NULL);
    get_info(handle, CL_PLATFORM_VERSION, sizeof version - 1, version, NULL);
    if (slots_of(version)) {
        platform.driver = driver_attach(handle, slots_of(version), traits_of(platform.name));
        platform.state = platform.driver ? PLATFORM_HOOKED : PLATFORM_UNHOOKABLE;
    }
    remember(&platform);
}

bool is_in_loader(const void *function) {
    return library_mentions(function, "OpenCL/vendors");
}

/* Loaders and wrappers export the whole API, and so do some drivers. */
static bool is_driver(void *library, GetFunction *get_function) {
    return !library_symbol(library, "clGetPlatformIDs") ||
           (library_mentions(get_function, "clIcdGetPlatformIDsKHR") &&
            !is_in_loader(get_function));
}

static Map verdicts; /* of `is_driver`, which can be slow. Those libraries stay loaded. */
static atomic_int icd2_loaders; /* among them */

static bool add_library(void *library) {
    GetFunction *get_function = library_symbol(library, "clGetExtensionFunctionAddress");
    if (!get_function || library_symbol(library, LAYER_LISTENER_SYMBOL))
        return false;
    journal_lock();
    int64_t known = map_get(&verdicts, KEY(library));
    journal_unlock();
    bool found = known == NONE ? is_driver(library, get_function) : known;
    journal_lock();
    map_set(&verdicts, KEY(library), found);
    journal_unlock();
    if (known == NONE && !found)
        icd2_loaders += library_mentions(get_function, "clIcdSetPlatformDispatchDataKHR");

    GetPlatforms *get_platforms = found ? get_function("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id handles[MAX_PLATFORMS];
    cl_uint count = 0;
    if (get_platforms && !get_platforms(0, NULL, &count) && count && count <= MAX_PLATFORMS &&
        !get_platforms(count, handles, NULL))
        for (cl_uint i = 0; i < count; i++)
            add_platform(handles[i], dispatch_table(handles[i])[SLOT_clGetPlatformInfo]);
    return known == NONE;
}

/* A driver that starts before our eyes has handed out no extension function yet. */
static bool attach(bool from_the_start) {
    libraries_visit_if_new(add_library);
    bool any = false;
    for (Driver *driver = drivers; driver < drivers + driver_count; driver++) {
        if (!driver_has_new_table(driver))
            continue;
        any = true;
        if (from_the_start)
            continue;
        driver_attach_earlier_tables(driver, icd2_loaders);
        extensions_look_for_held(driver);
    }
    return any;
}

bool platforms_attach(void) {
    return attach(false);
}

static LayerListener *listener;

/* Much of a short compiled program's time goes into the loader's start, of which we are a part. */
static void record_start(void) {
    if (stacks_are_python || !listener->loaded_at)
        return;
    Call call;
    call_begin(&call, SLOT_clGetPlatformIDs);
    call.facts.private_flags = listener->asked_as_driver ? 0 : PRIVATE_BEGAN_UNSEEN;
    call_backdate(&call, listener->loaded_at);
    call_end(&call, CL_SUCCESS);
    listener->loaded_at = 0;
}

static void after_drivers(void) {
    attach(true);
    record_start();
}

static void load_driver_named_in(const char *icd_file) {
    char path[PATH_MAX];
    FILE *file = fopen(icd_file, "re");
    if (file && fgets(path, sizeof path, file))
        dlopen(strsep(&(char *){path}, "\n"), RTLD_NOW);
    if (file)
        fclose(file);
}

/* A loader without layers, such as NVIDIA's, will not call again. So we load the drivers that it
 * is about to. Those in OCL_ICD_FILENAMES come before us, and it has them already. */
static void before_drivers(const void *loader) {
    if (library_mentions(loader, "OPENCL_LAYERS"))
        return;
    const char *folder = getenv("OCL_ICD_VENDORS");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*.icd", folder ? folder : "/etc/OpenCL/vendors");
    glob_t files;
    if (!glob(pattern, 0, NULL, &files)) {
        for (size_t i = 0; i < files.gl_pathc; i++)
            load_driver_named_in(files.gl_pathv[i]);
        globfree(&files);
    }
    after_drivers();
}

bool platforms_listen(const char *layer) {
    void *library = dlopen(layer, RTLD_NOW);
    listener = library ? dlsym(library, LAYER_LISTENER_SYMBOL) : NULL;
    if (listener) {
        listener->before_drivers = before_drivers;
        listener->after_drivers = after_drivers;
    }
    return listener;
}
