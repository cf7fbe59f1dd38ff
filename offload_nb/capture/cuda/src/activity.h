/* The buffers that CUPTI fills with activity records, and the clock that stamps them. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

void on_buffer_requested(uint8_t **buffer, size_t *size, size_t *most_records);
void on_buffer_completed(void *context, uint32_t stream, uint8_t *buffer, size_t, size_t valid);

/* Buffers are numbered as they are lent. CUPTI keeps one until its commands have ended. */
int64_t buffers_lent(void);
int buffers_outstanding(int64_t first, int64_t stop);

/* Without callbacks, a call's stack is read when CUPTI asks its thread for the time. */
extern atomic_bool clock_notes_stacks;
uint64_t on_timestamp(void);
