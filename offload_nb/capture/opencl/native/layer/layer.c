/* The library that an ICD loader opens as it starts, so that we hear of its drivers in time.
 *
 * It is named in OPENCL_LAYERS, and for loaders without layers in OCL_ICD_FILENAMES. It declines
 * both roles, so no call ever passes through it. In a child of a recording it loads the recorder.
 */
#define _GNU_SOURCE
#include "layer.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../src/control.h"
#include "clock.h"

#define EXPORTED __attribute__((visibility("default")))

enum { CL_LAYER_API_VERSION = 0x4240, CL_INVALID_VALUE = -30, CL_INVALID_OPERATION = -59 };

EXPORTED LayerListener offload_nb_layer_listener;

__attribute__((constructor)) static void note_loading(void) {
    offload_nb_layer_listener.loaded_at = now();
}

/* Our file's name ends like an extension's for the Python that we were built for. */
static bool has_our_python(const char *suffix) {
    const unsigned long *version = dlsym(RTLD_DEFAULT, "Py_Version");
    if (!version)
        return false;
    bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount");
    char tag[64];
    snprintf(tag, sizeof tag, ".cpython-%lu%lu%s-", *version >> 24 & 0xFF, *version >> 16 & 0xFF,
             is_free_threaded ? "t" : "");
    return strstr(suffix, tag);
}

static void *load(const char *layer, const char *name, const char *other) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/../%s%s", (int)(name - layer), layer, other,
             strchr(name, '.'));
    return dlopen(path, RTLD_NOW);
}

/* Python gets the extension itself, which reads its frames and serves its own recordings too. */
static void load_recorder(void) {
    const char *parents = secure_getenv(PARENTS_VARIABLE);
    Dl_info layer;
    if (!parents || !*parents || !dladdr((void *)load_recorder, &layer))
        return;
    const char *name = strrchr(layer.dli_fname, '/');
    void *library = has_our_python(name) ? load(layer.dli_fname, name, "_hooks") : NULL;
    if (!library)
        library = load(layer.dli_fname, name, "child/_child");
    Enter *enter = library ? (Enter *)dlsym(library, "offload_nb_enter") : NULL;
    if (enter)
        enter(layer.dli_fname);
    dlerror(); /* our failed look-ups are not the program's */
}

EXPORTED int32_t clGetLayerInfo(uint32_t property, size_t size, void *value, size_t *size_out) {
    const uint32_t version = 100;
    if (property != CL_LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size_out)
        *size_out = sizeof version;
    return 0;
}

/* Neither looks at its arguments. Newer loaders ignore a layer that lacks the second. */
EXPORTED int32_t clInitLayer(void) {
    load_recorder();
    if (offload_nb_layer_listener.after_drivers)
        offload_nb_layer_listener.after_drivers();
    return CL_INVALID_OPERATION;
}

EXPORTED int32_t clInitLayerWithProperties(void) __attribute__((alias("clInitLayer")));

EXPORTED int32_t clDeinitLayer(void) {
    return 0;
}

/* The first thing that a loader asks of a driver. */
EXPORTED void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR"))
        return NULL;
    offload_nb_layer_listener.asked_as_driver = true;
    load_recorder();
    if (offload_nb_layer_listener.before_drivers)
        offload_nb_layer_listener.before_drivers(__builtin_return_address(0));
    return NULL;
}
