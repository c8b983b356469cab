/* Jansson 2.14 ignores a failure to grow its token buffer, and then hangs or reads out of bounds.
 * So each chunk of input is passed to it only after a trial allocation succeeds. */
#include "text/json.h"

#include "base/allocation_probe.h"

#include <errno.h>

constexpr size_t TREE_BYTES_PER_BYTE = 100; /* worst case: an array of empty objects */

typedef struct {
    sn_span text;
    size_t consumed_size;
    bool is_out_of_memory;
} json_source;

static size_t read_chunk(void *chunk, size_t size, void *context)
{
    json_source *source = context;
    size = SN_MIN(size, source->text.length - source->consumed_size);
    if (size == 0)
        return 0;
    /* One token may span all input so far, and its buffer grows by doubling. */
    source->is_out_of_memory |=
        !sn_can_allocate(2 * source->consumed_size + TREE_BYTES_PER_BYTE * size);
    if (source->is_out_of_memory)
        return 0;
    memcpy(chunk, source->text.text + source->consumed_size, size);
    source->consumed_size += size;
    return size;
}

json_t *sn_json_parse(sn_span text, size_t flags, json_error_t *parse_error)
{
    json_source source = {.text = text};
    errno = 0; /* Jansson reports other allocation failures as syntax errors */
    json_t *value = json_load_callback(read_chunk, &source, flags, parse_error);
    if (!source.is_out_of_memory && (value || errno != ENOMEM))
        return value;
    json_decref(value);
    if (parse_error)
        parse_error->text[0] = '\0';
    return nullptr;
}
