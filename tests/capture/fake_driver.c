/* An OpenCL 1.2 driver that computes nothing, keeps exact time, and lies about it on request.
 *
 * A command is given its start and end when it is enqueued, and is complete once the clock has
 * passed that end. FAKE_DRIVER_FAULT, read at each call, chooses the lie. Nothing is ever freed.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL_NS 5000000
#define TRANSFER_NS 100000
#define EPOCH_NS 1800000000000000000 /* like NVIDIA's: too large for a double */

enum { PROFILING = 2, RUNNING = 1, COMPLETE = 0 };
enum {
    NO_PROFILING_INFO = -7,
    INVALID_VALUE = -30,
    INVALID_CONTEXT = -34,
    INVALID_QUEUE_PROPERTIES = -35
};
enum { LAUNCH = 0x11F0, READ = 0x11F3, WRITE = 0x11F4, MARKER = 0x11FE, FIRST_STAMP = 0x1280 };

typedef void (*Slot)(void);
static Slot table[150];

/* One type serves for every kind of handle. */
typedef struct Object {
    Slot *dispatch;
    struct Object *context, *parent; /* the parent is an event's queue, or a kernel's program */
    uint64_t flags, size;
    uint32_t command;
    int64_t queued, start, end; /* a queue's `end` is that of its last command */
    char *data;
} Object;

static Object platform = {.dispatch = table}, device = {.dispatch = table};

static int fault(const char *name) {
    const char *chosen = getenv("FAKE_DRIVER_FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int finish(const Object *object) {
    while (now() < object->end)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    return 0;
}

static int succeed(void) {
    return 0;
}

static Object *create(Object *context, Object *parent, int *error) {
    Object *object = malloc(sizeof *object);
    *object = (Object){.dispatch = table, .context = context, .parent = parent};
    if (error)
        *error = 0;
    return object;
}

static int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
    if (out && room < size)
        return INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return 0;
}

#define VALUE(type, value) answer(&(type){value}, sizeof(type), room, out, size_out)
#define TEXT(text) answer(text, strlen(text) + 1, room, out, size_out)

static int64_t stamp(const Object *event, uint32_t which) {
    enum { QUEUED, SUBMIT, START, END };
    int64_t time = which == END ? event->end : which == START ? event->start : event->queued;
    if (fault("ticks"))
        return EPOCH_NS + time * 3 / 125;
    if (fault("drift"))
        return EPOCH_NS + time - time / 2000;
    if (event->command == MARKER && event->size && fault("stale markers"))
        return which < START ? 0 : EPOCH_NS + event->queued - KERNEL_NS;
    if (event->command == MARKER && which == QUEUED && fault("unqueued markers"))
        return 0;
    if (event->command == LAUNCH) {
        if (fault("zero"))
            return 0;
        if (fault("end before start") && which == END)
            time = event->start - KERNEL_NS;
        if (fault("submit after start") && which == SUBMIT)
            time = event->end;
    }
    return EPOCH_NS + time;
}

/* No two queries share a number, so one function answers them all. */
static int get_info(Object *object, uint32_t query, size_t room, void *out, size_t *size_out) {
    // clang-format off
    switch (query) {
    case 0x0900: return TEXT("FULL_PROFILE");
    case 0x0901: case 0x102F:                                               /* version */
        return fault("old") ? TEXT("OpenCL 1.1 fake") : TEXT("OpenCL 1.2 fake");
    case 0x0902: case 0x0903: case 0x102B: case 0x102C: return TEXT("Fake"); /* name, vendor */
    case 0x0904: case 0x1030: return TEXT("cl_khr_icd");                    /* extensions */
    case 0x0920: return TEXT("FAKE");                                       /* ICD suffix */
    case 0x102D: return TEXT("1.0");                                        /* driver */
    case 0x1000: return VALUE(uint64_t, 8);                                 /* an accelerator */
    case 0x101F: return VALUE(uint64_t, 1 << 30);                           /* global memory */
    case 0x102A: return VALUE(uint64_t, PROFILING);                         /* queue flags */
    case 0x1025: case 0x11B0: case 0x11B3: return VALUE(size_t, 1);         /* timer, groups */
    case 0x1002: case 0x1080: case 0x1083: case 0x1092: case 0x1105: case 0x1162: case 0x1192:
        return VALUE(uint32_t, 1);                                          /* counts */
    case 0x1031: return VALUE(Object *, &platform);
    case 0x1081: case 0x1091: case 0x1163: return VALUE(Object *, &device);
    case 0x1090: case 0x1106: case 0x1161: case 0x1193: case 0x11D4:
        return VALUE(Object *, object->context);
    case 0x1107: case 0x1194: case 0x11D0: return VALUE(Object *, object->parent);
    case 0x1093: case 0x1101: return VALUE(uint64_t, object->flags);
    case 0x1100: return VALUE(uint32_t, 0x10F0);                            /* a buffer */
    case 0x1102: return VALUE(size_t, object->size);
    case 0x1164: case 0x1190: return TEXT(object->data);                    /* source, name */
    case 0x1182: case 0x1183: return TEXT("");                              /* options, log */
    case 0x1191: return VALUE(uint32_t, 0);                                 /* arguments */
    case 0x11D1: return VALUE(uint32_t, object->command);
    case 0x11D3: return VALUE(int32_t, now() < object->end ? RUNNING : COMPLETE);
    case FIRST_STAMP ... FIRST_STAMP + 3:
        if (!(object->parent->flags & PROFILING) || now() < object->end) return NO_PROFILING_INFO;
        return VALUE(int64_t, stamp(object, query - FIRST_STAMP));
    default: return INVALID_VALUE;
    }
    // clang-format on
}

static int get_info_on(Object *object, Object *on, uint32_t query, size_t room, void *out,
                       size_t *size_out) {
    return get_info(object, query, room, out, size_out);
}

static int get_platforms(uint32_t room, Object **out, uint32_t *count) {
    if (out)
        *out = &platform;
    if (count)
        *count = 1;
    return 0;
}

static int get_devices(Object *owner, uint64_t type, uint32_t room, Object **out, uint32_t *count) {
    if (out)
        *out = &device;
    if (count)
        *count = 1;
    return 0;
}

static Object *create_context(void *properties, uint32_t count, void *devices, void *notify,
                              void *data, int *error) {
    return create(NULL, NULL, error);
}

static Object *create_queue(Object *context, Object *on, uint64_t flags, int *error) {
    if (flags & PROFILING && fault("refused")) {
        if (error)
            *error = INVALID_QUEUE_PROPERTIES;
        return NULL;
    }
    if (flags & PROFILING && fault("dropped context")) {
        if (error)
            *error = INVALID_CONTEXT;
        return NULL;
    }
    Object *queue = create(context, NULL, error);
    queue->flags = flags;
    return queue;
}

static Object *create_buffer(Object *context, uint64_t flags, size_t size, void *host, int *error) {
    Object *buffer = create(context, NULL, error);
    buffer->flags = flags;
    buffer->size = size;
    buffer->data = calloc(size, 1);
    return buffer;
}

static Object *create_program(Object *context, uint32_t count, const char **texts,
                              const size_t *lengths, int *error) {
    Object *program = create(context, NULL, error);
    program->data = lengths ? strndup(texts[0], lengths[0]) : strdup(texts[0]);
    return program;
}

static Object *create_kernel(Object *program, const char *name, int *error) {
    Object *kernel = create(program->context, program, error);
    kernel->data = strdup(name);
    return kernel;
}

static int enqueue(Object *queue, uint32_t command, int64_t duration, uint32_t count,
                   Object **wait_list, Object **out) {
    Object *event = create(queue->context, queue, NULL);
    event->command = command;
    event->size = count; /* of its wait list */
    event->queued = now();
    event->start = queue->end > event->queued ? queue->end : event->queued;
    for (uint32_t i = 0; i < count; i++)
        if (wait_list[i]->end > event->start)
            event->start = wait_list[i]->end;
    queue->end = event->end = event->start + duration;
    if (out)
        *out = event;
    return 0;
}

static int launch(Object *queue, Object *kernel, uint32_t dimensions, void *offset, void *global,
                  void *local, uint32_t count, Object **wait_list, Object **out) {
    return enqueue(queue, LAUNCH, KERNEL_NS, count, wait_list, out);
}

static int read_buffer(Object *queue, Object *buffer, uint32_t blocking, size_t offset, size_t size,
                       void *host, uint32_t count, Object **wait_list, Object **out) {
    memcpy(host, buffer->data + offset, size);
    enqueue(queue, READ, TRANSFER_NS, count, wait_list, out);
    return blocking ? finish(queue) : 0;
}

static int write_buffer(Object *queue, Object *buffer, uint32_t blocking, size_t offset,
                        size_t size, void *host, uint32_t count, Object **wait_list, Object **out) {
    memcpy(buffer->data + offset, host, size);
    enqueue(queue, WRITE, TRANSFER_NS, count, wait_list, out);
    return blocking ? finish(queue) : 0;
}

static int mark(Object *queue, uint32_t count, Object **wait_list, Object **out) {
    return enqueue(queue, MARKER, 0, count, wait_list, out);
}

static int wait_for_events(uint32_t count, Object **events) {
    for (uint32_t i = 0; i < count; i++)
        finish(events[i]);
    return 0;
}

/* An extension function that enqueues, with only the argument that matters here. */
static int fill_slowly(Object *queue) {
    return enqueue(queue, WRITE, KERNEL_NS, 0, NULL, NULL);
}

static Slot get_extension(Object *owner, const char *name) {
    return strcmp(name, "clEnqueueMemFillINTEL") == 0 ? (Slot)fill_slowly : NULL;
}

Slot clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return (Slot)get_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? (Slot)get_info : NULL;
}

#define FILL(function, ...)                                                                        \
    for (const int *slot = (const int[]){__VA_ARGS__, -1}; *slot >= 0; slot++)                     \
    table[*slot] = (Slot)function

/* The numbers are positions in `cl_icd_dispatch`. */
__attribute__((constructor)) static void fill_table(void) {
    FILL(get_platforms, 0);
    FILL(get_info, 1, 3, 8, 12, 20, 32, 39, 42, 45);
    FILL(get_info_on, 33, 40);
    FILL(get_devices, 2);
    FILL(create_context, 4);
    FILL(create_queue, 9);
    FILL(create_buffer, 14);
    FILL(create_program, 26);
    FILL(create_kernel, 34);
    FILL(wait_for_events, 41);
    FILL(finish, 47);
    FILL(read_buffer, 48);
    FILL(write_buffer, 49);
    FILL(launch, 59);
    FILL(mark, 105, 106);
    FILL(get_extension, 107);
    FILL(succeed, 6, 7, 10, 11, 17, 18, 28, 29, 36, 37, 43, 44, 94, 95); /* retain and release */
    FILL(succeed, 30, 38, 46);                                           /* build, set, flush */
}
