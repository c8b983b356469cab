/* Anonymous files for data that may exceed memory. They are deleted on close or process exit. */
#ifndef SN_TRAINING_SPILL_BUFFER_H
#define SN_TRAINING_SPILL_BUFFER_H

#include "base/error.h"

/* Returns a new file in $TMPDIR, else /var/tmp (/tmp is often memory-backed), or nullptr on
 * failure. The caller closes it with fclose. */
[[nodiscard]] FILE *sn_spill_file_open(senone_error *error);
/* Appends `size` bytes, and sets `*offset` to their position. Not thread-safe. */
[[nodiscard]] bool sn_spill_file_append(FILE *file, const void *bytes, size_t size,
                                        uint64_t *offset, senone_error *error);
/* Reads `size` bytes at `offset`. Thread-safe. */
[[nodiscard]] bool sn_spill_file_read(FILE *file, uint64_t offset, void *bytes, size_t size,
                                      senone_error *error);

/* Zero-filled storage at a fixed address: anonymous memory, or a memory-mapped spill file. */
typedef struct {
    uint8_t *bytes;
    size_t size;
    bool is_on_disk;
} sn_spill_buffer;

/* Maps `size` bytes, backed by a file if `is_on_disk`. Release with sn_spill_buffer_close. */
[[nodiscard]] bool sn_spill_buffer_open(sn_spill_buffer *buffer, size_t size, bool is_on_disk,
                                        senone_error *error);
/* Evicts the resident pages of a file-backed buffer. Safe while other threads access it. */
void sn_spill_buffer_release(const sn_spill_buffer *buffer);
/* Unmaps `buffer` and leaves it empty. */
void sn_spill_buffer_close(sn_spill_buffer *buffer);

/* Evicts resident pages once in 256 calls, to bound the memory of a loop over the whole buffer. */
static inline void sn_spill_buffer_release_periodically(const sn_spill_buffer *buffer,
                                                        size_t iteration)
{
    if (iteration % 256 == 255)
        sn_spill_buffer_release(buffer);
}

#endif
