/* Lending the hooks to the work-group tracer, for as long as a recording wants it. */
#pragma once

#include "../../workgroups/tracer_api.h"

/* The tracer, which stays attached until `tracer_put_back`; or NULL. */
TracerApi *tracer_borrow(void);
void tracer_put_back(void);

void tracer_attach(TracerApi *);
/* Returns once no hook is using it. */
void tracer_detach(void);
void tracer_after_fork(void);
