#include "drivers.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks.h"
#include "journal.h"
#include "memory_search.h"

/* In slot 0 of an ICD 2 driver's own table. */
#define ICD2_TAG ((uintptr_t)UINT64_C(0x4F50454E434C3331))

Driver drivers[MAX_DRIVERS];
atomic_int driver_count;
static bool hooked, for_good; /* the journal's lock guards these, and all changes to the tables */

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

static void **own_table(const void *object) {
    return *(void **const *)object;
}

void **dispatch_table(cl_platform_id platform) {
    void **const *words = (void *)platform;
    return (uintptr_t)words[0][0] == ICD2_TAG && words[1] ? words[1] : words[0];
}

static Driver *find(const void *object) {
    for (int i = 0; i < driver_count; i++)
        if (drivers[i].tables[0].entries == own_table(object))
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

static void swap_in(const Driver *driver, const Table *table, int slot, void *function) {
    if (driver->real[slot] && table->found[slot])
        __atomic_store_n(&table->entries[slot], function, __ATOMIC_SEQ_CST);
}

static void install(const Driver *driver, const Table *table, void *const *hooks) {
    for (int slot = 0; slot < SLOTS; slot++)
        if (slot == SLOT_clCreateContextFromType && hooks[slot])
            swap_in(driver, table, slot, context_from_type_hooks[driver - drivers]);
        else if (hooks[slot])
            swap_in(driver, table, slot, hooks[slot]);
}

static bool add_table(Driver *driver, void **entries) {
    for (int i = 0; i < driver->table_count; i++)
        if (driver->tables[i].entries == entries)
            return true;
    if (driver->table_count == MAX_TABLES || !make_writable(entries, driver->slots))
        return false;
    Table *table = &driver->tables[driver->table_count++];
    table->entries = entries;
    memcpy(table->found, entries, driver->slots * sizeof *entries);
    for (int slot = 0; slot < driver->slots; slot++)
        if (!driver->real[slot]) /* an ICD 2 driver may leave its own table empty */
            driver->real[slot] = entries[slot];
    install(driver, table, resident_hooks);
    if (hooked)
        install(driver, table, recording_hooks);
    driver->has_new_table = true;
    return true;
}

static Driver *add_driver(cl_platform_id platform, int slots, Traits traits) {
    if (driver_count == MAX_DRIVERS || !make_writable(own_table(platform), slots))
        return NULL;
    Driver *driver = &drivers[driver_count];
    driver->platform = platform;
    driver->slots = slots;
    driver->traits = traits;
    driver->tables[0].entries = own_table(platform);
    memcpy(driver->real, dispatch_table(platform), slots * sizeof *driver->real);
    driver_count++; /* before a hook can look for it */
    add_table(driver, own_table(platform));
    return driver;
}

Driver *driver_attach(cl_platform_id platform, int slots, Traits traits) {
    journal_lock();
    Driver *driver = find(platform) ? find(platform) : add_driver(platform, slots, traits);
    bool attached = driver && add_table(driver, dispatch_table(platform));
    journal_unlock();
    return attached ? driver : NULL;
}

bool driver_has_new_table(Driver *driver) {
    driver_attach(driver->platform, driver->slots, driver->traits);
    return atomic_exchange(&driver->has_new_table, false);
}

void driver_attach_earlier_tables(Driver *driver, int icd2_loaders) {
    void **own = driver->tables[0].entries;
    if (dispatch_table(driver->platform) == own || driver->table_count > icd2_loaders)
        return;
    Rows candidates = ROWS_OF(void **);
    bool has_all = memory_find_followers(own, &candidates);
    for (int32_t i = 0; i < candidates.count; i++) {
        void **table = *(void ***)rows_at(&candidates, i);
        if (memory_equals(table + 1, driver->real + 1, SLOT_clReleaseCommandQueue * sizeof *own)) {
            journal_lock();
            has_all &= add_table(driver, table);
            journal_unlock();
        }
    }
    rows_clear(&candidates);
    driver->has_new_table = false;
    driver->may_lack_table = !has_all && driver->table_count <= icd2_loaders;
}

void drivers_hook(void) {
    hooked = true;
    for (Driver *driver = drivers; driver < drivers + driver_count; driver++)
        for (int i = 0; i < driver->table_count; i++)
            install(driver, &driver->tables[i], recording_hooks);
}

void drivers_hook_for_good(void) {
    for_good = true;
    drivers_hook();
}

void drivers_unhook(void) {
    if (for_good)
        return;
    hooked = false;
    for (Driver *driver = drivers; driver < drivers + driver_count; driver++)
        for (Table *table = driver->tables; table < driver->tables + driver->table_count; table++)
            for (int slot = 0; slot < SLOTS; slot++)
                if (recording_hooks[slot])
                    swap_in(driver, table, slot, table->found[slot]);
}
