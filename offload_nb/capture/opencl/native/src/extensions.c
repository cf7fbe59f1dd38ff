#include "extensions.h"

#include "memory_search.h"
#include "routes.h"

/* From the Khronos headers and the drivers' own, less those for Windows and those in the table. */
static const char *const enqueueing[] = {
    "clEnqueueAcquireExternalMemObjectsKHR",
    "clEnqueueAcquireGrallocObjectsIMG",
    "clEnqueueAcquireVA_APIMediaSurfacesINTEL",
    "clEnqueueCommandBufferKHR",
    "clEnqueueCopyBufferP2PAMD",
    "clEnqueueGenerateMipmapIMG",
    "clEnqueueMakeBuffersResidentAMD",
    "clEnqueueMemAdviseINTEL",
    "clEnqueueMemFillINTEL",
    "clEnqueueMemcpyINTEL",
    "clEnqueueMemsetINTEL",
    "clEnqueueMigrateMemINTEL",
    "clEnqueueMigrateMemObjectEXT",
    "clEnqueueReadGlobalVariableINTEL",
    "clEnqueueReadHostPipeINTEL",
    "clEnqueueReleaseExternalMemObjectsKHR",
    "clEnqueueReleaseGrallocObjectsIMG",
    "clEnqueueReleaseVA_APIMediaSurfacesINTEL",
    "clEnqueueSVMFreeARM",
    "clEnqueueSVMMapARM",
    "clEnqueueSVMMemFillARM",
    "clEnqueueSVMMemFillRectPOCL",
    "clEnqueueSVMMemcpyARM",
    "clEnqueueSVMMemcpyRectPOCL",
    "clEnqueueSVMUnmapARM",
    "clEnqueueSignalSemaphoresKHR",
    "clEnqueueWaitSemaphoresKHR",
    "clEnqueueWaitSignalAMD",
    "clEnqueueWriteGlobalVariableINTEL",
    "clEnqueueWriteHostPipeINTEL",
    "clEnqueueWriteSignalAMD",
};

enum { KNOWN = sizeof enqueueing / sizeof *enqueueing };

static void note_bypass(Driver *driver) {
    if (atomic_exchange(&driver->bypassed, true))
        return;
    routes_note_bypass();
    journal_lock();
    journal_file_note_platforms();
    journal_unlock();
}

void extensions_note_fetched(Driver *driver, const char *name) {
    if (strstr(name, "Enqueue"))
        note_bypass(driver);
}

/* Not inlined, so that our own copies of the addresses lie below the caller's frame. */
__attribute__((noinline)) static bool may_be_held(const Driver *driver, const void *caller_frame) {
    clGetExtensionFunctionAddressForPlatform_fn *fetch =
        REAL(driver, clGetExtensionFunctionAddressForPlatform);
    void *offered[KNOWN];
    int copies[KNOWN] = {0}, count = 0;
    for (int i = 0; fetch && i < KNOWN; i++)
        if ((offered[count] = fetch(driver->platform, enqueueing[i])))
            count++;
    if (count && !memory_count_pointers(offered, copies, count, caller_frame))
        return true;
    bool none = true, one_of_each = true;
    for (int i = 0; i < count; i++) {
        none &= copies[i] == 0;
        one_of_each &= copies[i] == 1;
    }
    return !none && !(one_of_each && driver->traits.lists_extensions_on_heap);
}

void extensions_look_for_held(Driver *driver) {
    if (!driver->bypassed && may_be_held(driver, __builtin_frame_address(0)))
        note_bypass(driver);
}
