/* Lending the hooks to the work-group tracer, for as long as a recording wants it. */
#pragma once

#include "../../workgroups/tap.h"

/* The tracer, which stays attached until `tracer_put_back`; or NULL. */
WorkgroupTap *tracer_borrow(void);
void tracer_put_back(void);

void tracer_attach(WorkgroupTap *);
/* Returns once no hook is using it. */
void tracer_detach(void);
void tracer_after_fork(void);
