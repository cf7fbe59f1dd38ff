/* What the layer calls when an ICD loader starts, on the thread that starts it. */
#pragma once

typedef struct {
    void (*before_drivers)(const void *loader); /* with an address in the loader's code */
    void (*after_drivers)(void);                /* only if the loader has layers */
} LayerListener;

#define LAYER_LISTENER_SYMBOL "offload_nb_layer_listener"

/* The recorder's way into a child. It is given the layer's path, and listens if it is wanted. */
typedef void Enter(const char *layer);
Enter offload_nb_enter;
