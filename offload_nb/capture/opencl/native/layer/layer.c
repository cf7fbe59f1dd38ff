/* The library that an ICD loader opens as it starts, so that we hear of its drivers in time.
 *
 * It is named in OPENCL_LAYERS, and for loaders without layers in OCL_ICD_FILENAMES. It declines
 * both roles, so no call ever passes through it. It has no Python in it, and in a child that
 * inherits those variables nobody listens.
 */
#include "layer.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum { CL_LAYER_API_VERSION = 0x4240, CL_INVALID_VALUE = -30, CL_INVALID_OPERATION = -59 };

EXPORTED LayerListener offload_nb_layer_listener;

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
    if (offload_nb_layer_listener.before_drivers && !strcmp(name, "clIcdGetPlatformIDsKHR"))
        offload_nb_layer_listener.before_drivers(__builtin_return_address(0));
    return NULL;
}
