/* The drivers' dispatch tables: finding them, swapping their entries, and calling past the hooks.
 *
 * Every OpenCL object begins with a pointer to its driver's table, and the ICD loader calls through
 * it. So an entry that we swap catches every caller in the process, whatever its language.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "opencl.h"

enum { MAX_DRIVERS = 8, MAX_TABLES = 8 };

typedef struct {
    void **entries;
    void *found[SLOTS]; /* as they were before we came */
} Table;

/* How a driver differs from the others. */
typedef struct {
    bool submits_when_ready;   /* a command stays CL_QUEUED until all that it waits for has ended */
    bool stalls_on_user_event; /* an unset one also holds commands that do not wait for it */
    bool runs_in_flush;        /* so a flush never returns behind an unset user event */
    bool lists_extensions_on_heap; /* so one copy of each function's address is its own */
} Traits;

/* Under ICD 2 each loader that knows of it calls through a table of its own, at the object's second
 * word. An older loader in the same process still calls through the driver's. We hook them all. */
typedef struct {
    cl_platform_id platform;
    Table tables[MAX_TABLES]; /* the first is the driver's own */
    int table_count, slots;
    void *real[SLOTS]; /* NULL where it has no function */
    Traits traits;
    atomic_bool has_new_table;
    atomic_bool may_lack_table; /* of an earlier loader */
    atomic_bool bypassed; /* the program may hold a function that takes a queue past the table */
} Driver;

extern Driver drivers[MAX_DRIVERS];
extern atomic_int driver_count;

/* The driver's own function: `REAL(driver, clFlush)(queue)`. */
#define REAL(driver, name) ((name##_fn *)(driver)->real[SLOT_##name])

/* The same, for a function whose first argument tells the driver: `DIRECT(clFlush, queue)`. */
#define DIRECT(name, object, ...) REAL(driver_of(object), name)(object, ##__VA_ARGS__)

/* Reads a property of fixed size, and tells whether it could. */
#define QUERY(name, object, property, out)                                                         \
    (DIRECT(name, object, property, sizeof *(out), out, NULL) == CL_SUCCESS)

Driver *driver_of(const void *object);

/* Tells whether this is an object of a driver that we attached to. */
bool driver_knows(const void *object);

/* Learns a platform's table, whose first `slots` entries exist. NULL if it cannot be hooked. */
Driver *driver_attach(cl_platform_id, int slots, Traits);

/* Hooks the table of a loader that has come since. Tells of each table once. */
bool driver_has_new_table(Driver *);

/* Under ICD 2 the platform names only the latest loader's table, while each object keeps the one
 * that it was made with. Finds and hooks those, if some of these many loaders have none yet. */
void driver_attach_earlier_tables(Driver *, int icd2_loaders);

/* The table that the platform's loader calls through. */
void **dispatch_table(cl_platform_id);

/* Tables that are found in between are hooked at once. These need the journal's lock. */
void drivers_hook(void);
void drivers_unhook(void);
void drivers_hook_for_good(void);
