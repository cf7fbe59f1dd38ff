#include "code_lines.h"

#include "safe_copy.h"

enum { MAX_REMEMBERED = 1 << 17, MAX_NAME = 4096, MAX_LINE_TABLE = 1 << 24 };
enum { HEADER = offsetof(PyCodeObject, co_code_adaptive) };

static Map place_by_key; /* the function in the upper half, and the line in the lower */
static uint64_t identities[MAX_DEPTH];
static struct iovec pieces[MAX_DEPTH];
static PyCodeObject headers[MAX_DEPTH];

/* Freeing an object leaves its type, but puts a null or an address where its count was. */
static bool is_live(const void *copy, const PyTypeObject *type) {
    PyObject *object = (PyObject *)copy;
#if PY_VERSION_HEX >= 0x030E0000 && SIZEOF_VOID_P > 4
    if (object->ob_overflow) /* the upper half of an address */
        return false;
#endif
    return object->ob_type == type && Py_REFCNT(object) > 0 && Py_REFCNT(object) < INT64_C(1) << 33;
}

static uint64_t header_identity(const PyCodeObject *address, const PyCodeObject *copy) {
    uint64_t words[] = {
        KEY(address),
        KEY(copy->co_filename),
        KEY(copy->co_qualname),
        KEY(copy->co_linetable),
        copy->co_firstlineno,
        copy->ob_base.ob_size,
#if PY_VERSION_HEX >= 0x030C0000
        copy->co_version,
#endif
    };
    return hash_bytes(HASH_SEED, words, sizeof words);
}

#if PY_VERSION_HEX < 0x030C0000
/* Code has no serial number here. IPython frees each statement's, and the next takes its place, as
 * do its parts. So the length and first bytes of a part are part of the code's identity. */
static bool add_contents(int count, size_t field, size_t length_at, size_t data_at) {
    enum { COPIED = 144 };
    static char copies[MAX_DEPTH * COPIED];
    for (int i = 0; i < count; i++) {
        char *part = *(char **)((char *)&headers[i] + field);
        pieces[i] = (struct iovec){part, data_at};
    }
    if (!safe_gather(copies, pieces, count))
        return false;
    for (int i = 0; i < count; i++) {
        size_t length;
        memcpy(&length, copies + i * data_at + length_at, sizeof length);
        identities[i] = hash_word(identities[i], length);
        pieces[i] = (struct iovec){(char *)pieces[i].iov_base + data_at, Py_MIN(length, COPIED)};
    }
    if (!safe_gather(copies, pieces, count))
        return false;
    for (size_t i = 0, at = 0; i < (size_t)count; at += pieces[i++].iov_len)
        identities[i] = hash_bytes(identities[i], copies + at, pieces[i].iov_len);
    return true;
}
#endif

static bool identify(const Place *places, int count) {
    static char copies[MAX_DEPTH][HEADER];
    for (int i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)places[i].code, HEADER};
    if (!safe_gather(copies, pieces, count))
        return false;
    for (int i = 0; i < count; i++) {
        memcpy(&headers[i], copies[i], HEADER);
        if (!is_live(&headers[i], &PyCode_Type))
            return false;
        identities[i] = header_identity(places[i].code, &headers[i]);
    }
#if PY_VERSION_HEX < 0x030C0000
    return add_contents(count, offsetof(PyCodeObject, co_linetable), offsetof(PyVarObject, ob_size),
                        offsetof(PyBytesObject, ob_sval)) &&
           add_contents(count, offsetof(PyCodeObject, co_filename), offsetof(PyASCIIObject, length),
                        sizeof(PyASCIIObject));
#else
    return true;
#endif
}

static bool copy_text(const PyObject *string, uint32_t buffer[MAX_NAME], Text *text) {
    PyASCIIObject head;
    if (!safe_copy(&head, string, sizeof head) || !is_live(&head, &PyUnicode_Type) ||
        !head.state.compact || head.length < 0)
        return false;
    *text = (Text){buffer, (int32_t)Py_MIN(head.length, MAX_NAME), head.state.kind};
    size_t data_at = head.state.ascii ? sizeof head : sizeof(PyCompactUnicodeObject);
    return (text->width == 1 || text->width == 2 || text->width == 4) &&
           safe_copy(buffer, (const char *)string + data_at, (size_t)text->length * text->width);
}

static uint32_t signed_varint(const uint8_t *at, const uint8_t *end) {
    uint32_t value = 0;
    for (int shift = 0; at < end && shift < 30; shift += 6) {
        value |= (uint32_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* CPython's own reader trusts its input. An entry begins with a byte whose top bit is set, which
 * holds its kind and how many instructions it covers. One with no line gets the line before it. */
static int32_t line_in_table(const uint8_t *at, const uint8_t *end, uint32_t line, int64_t unit) {
    for (; at < end && unit >= 0; at++) {
        if (!(*at & 128))
            continue;
        int kind = *at >> 3 & 15;
        if (kind == 13 || kind == 14)
            line += signed_varint(at + 1, end);
        else if (kind == 11 || kind == 12)
            line += kind - 10;
        unit -= (*at & 7) + 1;
    }
    return (int32_t)line;
}

static int32_t read_line(const PyCodeObject *code, int64_t unit) {
    PyVarObject head;
    if (!safe_copy(&head, code->co_linetable, sizeof head) || !is_live(&head, &PyBytes_Type) ||
        head.ob_size < 0 || head.ob_size > MAX_LINE_TABLE)
        return NONE;
    const char *data = (const char *)code->co_linetable + offsetof(PyBytesObject, ob_sval);
    uint8_t *table = malloc(head.ob_size + 1);
    int32_t line = NONE;
    if (table && safe_copy(table, data, head.ob_size)) {
        line = line_in_table(table, table + head.ob_size, code->co_firstlineno, unit);
        line = line > 0 ? line : Py_MAX(code->co_firstlineno, 1);
    }
    free(table);
    return line;
}

static int64_t read_place(StackTable *table, const Place *place, const PyCodeObject *code,
                          int64_t unit) {
    static uint32_t buffers[2][MAX_NAME];
    Text file, name;
    PyCodeObject again;
    int32_t line = read_line(code, unit);
    if (line == NONE || !copy_text(code->co_filename, buffers[0], &file) ||
        !copy_text(code->co_qualname, buffers[1], &name) ||
        !safe_copy(&again, place->code, HEADER) || !is_live(&again, &PyCode_Type) ||
        header_identity(place->code, &again) != header_identity(place->code, code))
        return NONE;
    int32_t function = stack_table_function(table, file, name, code->co_firstlineno);
    return function == NONE ? NONE : (int64_t)function << 32 | line;
}

bool places_resolve(StackTable *table, Place *places, int count) {
    if (place_by_key.count > MAX_REMEMBERED)
        places_forget();
    if (!identify(places, count))
        return false;
    for (int i = 0; i < count; i++) {
        Place *place = &places[i];
        int64_t unit = (int64_t)(KEY(place->instruction) - KEY(place->code) - HEADER) / 2;
        if (unit < -1 || unit >= headers[i].ob_base.ob_size)
            return false;
        place->function = NONE;
        if (unit < headers[i]._co_firsttraceable)
            continue;
        uint64_t key = hash_word(identities[i], unit);
        int64_t found = map_get(&place_by_key, key);
        if (found == NONE) {
            if ((found = read_place(table, place, &headers[i], unit)) == NONE)
                return false;
            map_set(&place_by_key, key, found);
        }
        place->function = (int32_t)(found >> 32);
        place->line = (int32_t)found;
    }
    return true;
}

void places_forget(void) {
    map_clear(&place_by_key);
}
