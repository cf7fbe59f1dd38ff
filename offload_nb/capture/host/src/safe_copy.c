#define _GNU_SOURCE
#include "safe_copy.h"

#include <sys/syscall.h>
#include <unistd.h>

static pid_t own_pid;

/* The kernel pins each remote page, which is slow, and merely survives a fault in a local one. So
 * the pieces are the local side of a write to ourselves, not the remote side of a read. libc's
 * wrapper is bypassed, since AddressSanitizer would report the pieces that have been freed. */
bool safe_gather(void *to, const struct iovec *pieces, int count) {
    struct iovec whole = {to, 0};
    for (int i = 0; i < count; i++)
        whole.iov_len += pieces[i].iov_len;
    return !whole.iov_len || syscall(SYS_process_vm_writev, (long)own_pid, pieces, (long)count,
                                     &whole, 1L, 0L) == (long)whole.iov_len;
}

bool safe_copy_open(void) {
    pid_t copy;
    own_pid = getpid();
    return safe_copy(&copy, &own_pid, sizeof copy);
}
