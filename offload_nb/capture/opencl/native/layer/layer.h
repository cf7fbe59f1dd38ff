/* What the layer calls when an ICD loader starts, on the thread that starts it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void (*before_drivers)(const void *loader); /* with an address in the loader's code */
    void (*after_drivers)(void);                /* only if the loader has layers */
    int64_t loaded_at;                          /* when the layer was; the listener clears it */
    bool asked_as_driver;                       /* so it was loaded before the drivers */
} LayerListener;

#define LAYER_LISTENER_SYMBOL "offload_nb_layer_listener"

/* The recorder's way into a child. It is given the layer's path, and listens if it is wanted. */
typedef void Enter(const char *layer);
Enter offload_nb_enter;
