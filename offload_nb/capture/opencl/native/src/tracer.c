#include "tracer.h"

#include "journal.h"

static WorkgroupTap *_Atomic attached;
static atomic_int borrowers;

WorkgroupTap *tracer_borrow(void) {
    if (!attached)
        return NULL;
    borrowers++;
    WorkgroupTap *tap = attached;
    if (!tap)
        borrowers--;
    return tap;
}

void tracer_put_back(void) {
    borrowers--;
}

void tracer_attach(WorkgroupTap *tap) {
    attached = tap;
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
