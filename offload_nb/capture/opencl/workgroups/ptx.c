#include "ptx.h"

#include <ctype.h>

#include "bytes.h"
#include "refusals.h"

static const char PARAMETERS[] = "\n.param .u64 .ptr .global .align 8 onb_stamps,\n"
                                 ".param .u32 onb_first,\n"
                                 ".param .u32 onb_count\n";

/* One step towards the group's linear id. The driver splits a large range into several grids:
 * envreg0-2 hold this grid's first group, and envreg6-8 the whole range's number of groups. */
#define ADD_AXIS(count, first, axis)                                                               \
    "mov.b32 %onb_a, %envreg" count "; cvt.u64.u32 %onb_v, %onb_a;\n"                              \
    "mov.b32 %onb_a, %envreg" first "; mov.u32 %onb_b, %ctaid." axis ";\n"                         \
    "add.u32 %onb_a, %onb_a, %onb_zero; add.u32 %onb_a, %onb_a, %onb_b;\n"                         \
    "cvt.u64.u32 %onb_at, %onb_a; mad.lo.u64 %onb_id, %onb_id, %onb_v, %onb_at;\n"

/* Opens a scope in which %onb_at is this group's stamp, if %onb_kept. It is worked out again on
 * leaving, from a zero that the compiler cannot foresee: otherwise it would hold the address in
 * registers across the user's code, and fewer groups would fit on a unit. */
// clang-format off
static const char LOCATE[] =
    "\n{\n"
    ".reg .pred %onb_kept, %onb_chosen;\n"
    ".reg .b32 %onb_a, %onb_b, %onb_zero;\n"
    ".reg .b64 %onb_id, %onb_header, %onb_at, %onb_v, %onb_now;\n"
    "mov.u64 %onb_now, %globaltimer;\n"
    "shr.u64 %onb_id, %onb_now, 63; cvt.u32.u64 %onb_zero, %onb_id;\n"
    ADD_AXIS("8", "2", "z") ADD_AXIS("7", "1", "y") ADD_AXIS("6", "0", "x")
    "ld.param.u32 %onb_a, [onb_count]; cvt.u64.u32 %onb_v, %onb_a;\n"
    "setp.lt.u64 %onb_kept, %onb_id, %onb_v;\n"
    "ld.param.u64 %onb_header, [onb_stamps];\n"
    "ld.param.u32 %onb_a, [onb_first]; add.u32 %onb_a, %onb_a, %onb_zero;\n"
    "mad.wide.u32 %onb_header, %onb_a, 24, %onb_header;\n"
    "mad.lo.u64 %onb_at, %onb_id, 24, %onb_header; add.u64 %onb_at, %onb_at, 24;\n";
// clang-format on

/* The group's first work-item writes its start and its unit; the launch's first, the header. */
static const char ENTER[] = "mov.u32 %onb_a, %tid.x;\n"
                            "mov.u32 %onb_b, %tid.y; or.b32 %onb_a, %onb_a, %onb_b;\n"
                            "mov.u32 %onb_b, %tid.z; or.b32 %onb_a, %onb_a, %onb_b;\n"
                            "setp.eq.and.u32 %onb_chosen, %onb_a, 0, %onb_kept;\n"
                            "mov.u32 %onb_b, %smid;\n"
                            "@%onb_chosen st.global.u64 [%onb_at], %onb_now;\n"
                            "@%onb_chosen st.global.u32 [%onb_at+16], %onb_b;\n"
                            "setp.eq.u32 %onb_chosen, %onb_a, 0;\n"
                            "setp.eq.and.u64 %onb_chosen, %onb_id, 0, %onb_chosen;\n"
                            "mov.b32 %onb_a, %envreg6;\n"
                            "@%onb_chosen st.global.u32 [%onb_header], %onb_a;\n"
                            "mov.b32 %onb_a, %envreg7;\n"
                            "@%onb_chosen st.global.u32 [%onb_header+8], %onb_a;\n"
                            "mov.b32 %onb_a, %envreg8;\n"
                            "@%onb_chosen st.global.u32 [%onb_header+16], %onb_a;\n"
                            "}\n";

/* One of each set of work-items that leave together raises the group's end. No barrier is added,
 * so work-items that return early still do. */
static const char LEAVE[] = "activemask.b32 %onb_a; mov.u32 %onb_b, %lanemask_lt;\n"
                            "and.b32 %onb_a, %onb_a, %onb_b;\n"
                            "setp.eq.and.u32 %onb_chosen, %onb_a, 0, %onb_kept;\n"
                            "@%onb_chosen red.global.max.u64 [%onb_at+8], %onb_now;\n"
                            "}\n"
                            "ret;\n";

typedef struct {
    const char *from, *to;
} Token;

typedef struct {
    Token token;        /* the one just read */
    const char *copied; /* the input before this is in `out` */
    Bytes out;
} Editor;

static bool in_word(char c) {
    return isalnum((unsigned char)c) || (c && strchr("_$%.", c));
}

static const char *past(const char *at, const char *closing) {
    const char *found = strstr(at, closing);
    return found ? found + strlen(closing) : at + strlen(at);
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        if (isspace((unsigned char)*at))
            at++;
        else if (at[0] == '/' && at[1] == '/')
            at = past(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = past(at + 2, "*/");
        else
            return at;
    }
}

/* Reads a word, a string or a single sign. False at the end of the input. */
static bool advance(Editor *editor) {
    const char *from = skip_blanks(editor->token.to), *to = from;
    while (in_word(*to))
        to++;
    if (to == from && *from)
        to = *from == '"' ? past(from + 1, "\"") : from + 1;
    editor->token = (Token){from, to};
    return to > from;
}

static bool is(const Editor *editor, const char *word) {
    size_t length = (size_t)(editor->token.to - editor->token.from);
    return length == strlen(word) && !memcmp(editor->token.from, word, length);
}

static void insert(Editor *editor, const char *at, const char *text) {
    bytes_add(&editor->out, editor->copied, (size_t)(at - editor->copied));
    bytes_add(&editor->out, text, strlen(text));
    editor->copied = at;
}

static bool add_parameters(Editor *editor) {
    if (!advance(editor) || !advance(editor) || !is(editor, "("))
        return false;
    bool any = false;
    while (advance(editor) && !is(editor, ")"))
        any = true;
    insert(editor, editor->token.from, any ? "," : "");
    insert(editor, editor->token.from, PARAMETERS);
    return is(editor, ")");
}

static bool stamp_body(Editor *editor) {
    while (!is(editor, "{"))
        if (!advance(editor) || is(editor, ";"))
            return false;
    insert(editor, editor->token.to, LOCATE);
    insert(editor, editor->token.to, ENTER);
    for (int depth = 1; depth > 0;) {
        if (!advance(editor))
            return false;
        depth += is(editor, "{") - is(editor, "}");
        if (is(editor, "ret") || is(editor, "ret.uni") || is(editor, "exit")) {
            insert(editor, editor->token.from, "bra onb_leave");
            editor->copied = editor->token.to;
        }
    }
    insert(editor, editor->token.from, "onb_leave:");
    insert(editor, editor->token.from, LOCATE);
    insert(editor, editor->token.from, LEAVE);
    return true;
}

static bool begins(const Editor *editor, const char *prefix) {
    return !strncmp(editor->token.from, prefix, strlen(prefix));
}

/* After a `.global` at the top level. Samplers and string literals hold nothing that changes. */
static bool declares_variable(Editor *editor) {
    while (advance(editor) && (begins(editor, ".") || isdigit((unsigned char)*editor->token.from)))
        if (is(editor, ".samplerref"))
            return false;
    return !begins(editor, "_$_str");
}

static const char *edit(Editor *editor) {
    static const char UNREADABLE[] = "its program's binary is not PTX that can be read";
    if (!advance(editor) || !is(editor, ".version"))
        return UNREADABLE;
    for (int depth = 0; advance(editor);) {
        depth += is(editor, "{") + is(editor, "(") - is(editor, "}") - is(editor, ")");
        if (is(editor, ".entry") && !(add_parameters(editor) && stamp_body(editor)))
            return UNREADABLE;
        if (is(editor, "exit"))
            return "a function that it calls can end a work-item";
        if (depth == 0 && is(editor, ".global") && declares_variable(editor))
            return GLOBAL_VARIABLES;
    }
    insert(editor, editor->token.to, "");
    return editor->out.failed ? NO_MEMORY : NULL;
}

char *ptx_instrument(const char *ptx, const char **refusal) {
    Editor editor = {.token = {ptx, ptx}, .copied = ptx};
    *refusal = edit(&editor);
    if (!*refusal)
        return editor.out.data;
    free(editor.out.data);
    return NULL;
}
