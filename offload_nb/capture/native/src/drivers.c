#include "drivers.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks.h"

/* Under ICD 2 this is in slot 0, and the loader calls through a table of its own instead. */
#define ICD2_TAG ((uintptr_t)UINT64_C(0x4F50454E434C3331))

Driver drivers[MAX_DRIVERS];
static atomic_int driver_count;

static void *const recording_hooks[SLOTS] = {
#define CALLED(...)
#define HOOKED(slot, result, name, parameters) [slot] = hook_##name,
#define RESIDENT(...)
#include "functions.def"
};

static void *const resident_hooks[SLOTS] = {
#define CALLED(...)
#define HOOKED(...)
#define RESIDENT(slot, result, name, parameters) [slot] = hook_##name,
#include "functions.def"
};

static void **table_of(const void *object) {
    void **const *words = object;
    return (uintptr_t)words[0][0] == ICD2_TAG && words[1] ? words[1] : words[0];
}

static Driver *find(const void *object) {
    void **table = table_of(object);
    for (int i = 0; i < driver_count; i++)
        if (drivers[i].table == table)
            return &drivers[i];
    return NULL;
}

bool driver_knows(const void *object) {
    return object && find(object);
}

Driver *driver_of(const void *object) {
    /* Only a table that we hooked leads here, so a lone driver needs no search. */
    Driver *driver = driver_count > 1 && object ? find(object) : NULL;
    return driver ? driver : &drivers[0];
}

/* A table that the driver declared constant lies in read-only pages. */
static bool make_writable(void **table, int slots) {
    uintptr_t first = (uintptr_t)table & -(uintptr_t)sysconf(_SC_PAGESIZE);
    return !mprotect((void *)first, (uintptr_t)(table + slots) - first, PROT_READ | PROT_WRITE);
}

static void swap_in(Driver *driver, int slot, void *function) {
    if (driver->real[slot])
        __atomic_store_n(&driver->table[slot], function, __ATOMIC_SEQ_CST);
}

static void install(Driver *driver, void *const *hooks) {
    for (int slot = 0; slot < SLOTS; slot++)
        if (slot == SLOT_clCreateContextFromType && hooks[slot])
            swap_in(driver, slot, context_from_type_hooks[driver - drivers]);
        else if (hooks[slot])
            swap_in(driver, slot, hooks[slot]);
}

Driver *driver_attach(cl_platform_id platform, int slots, bool submits_when_ready) {
    Driver *driver = find(platform);
    if (driver)
        return driver;
    void **table = table_of(platform);
    if (driver_count == MAX_DRIVERS || slots > SLOTS || !make_writable(table, slots))
        return NULL;
    driver = &drivers[driver_count];
    driver->table = table;
    driver->submits_when_ready = submits_when_ready;
    memcpy(driver->real, table, slots * sizeof *table);
    driver_count++;
    install(driver, resident_hooks);
    return driver;
}

void drivers_hook(void) {
    for (int i = 0; i < driver_count; i++)
        install(&drivers[i], recording_hooks);
}

void drivers_unhook(void) {
    for (int i = 0; i < driver_count; i++)
        for (int slot = 0; slot < SLOTS; slot++)
            if (recording_hooks[slot])
                swap_in(&drivers[i], slot, drivers[i].real[slot]);
}
