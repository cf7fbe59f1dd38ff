#include "tracer.h"

#include "journal.h"

static TracerApi *_Atomic attached;
static atomic_int borrowers;

TracerApi *tracer_borrow(void) {
    if (!attached)
        return NULL;
    borrowers++;
    TracerApi *api = attached;
    if (!api)
        borrowers--;
    return api;
}

void tracer_put_back(void) {
    borrowers--;
}

void tracer_attach(TracerApi *api) {
    attached = api;
}

void tracer_detach(void) {
    attached = NULL;
    for (int64_t since = now(); borrowers;)
        pause_polling(since);
}

void tracer_after_fork(void) {
    attached = NULL;
    borrowers = 0;
}
