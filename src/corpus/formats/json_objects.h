/* Iterates over the objects of a JSON Lines file or of a JSON array. */
#ifndef SN_CORPUS_FORMATS_JSON_OBJECTS_H
#define SN_CORPUS_FORMATS_JSON_OBJECTS_H

#include "corpus/reader.h"
#include "text/json.h"

typedef struct {
    sn_corpus_reader *reader;
    const char *path;
    sn_chars text;
    size_t offset, offset_line_number;
    json_t *object;     /* the current object, which the iterator owns */
    size_t line_number; /* on which `object` starts */
} sn_json_objects;

/* Returns an iterator over a copy of `text`, the contents of `path`, for sn_json_objects_free. NaN
 * and Infinity, which Python writes, are read as null, and integers beyond 64 bits as strings. */
sn_json_objects sn_json_objects_create(sn_corpus_reader *reader, const char *path, sn_span text);
/* Returns a new reference to the next object without consuming it, or nullptr if it is invalid. */
json_t *sn_json_objects_peek(sn_json_objects *objects);
/* Sets `object` and `line_number`, after adding a diagnostic for each invalid object that it skips.
 * Returns false at the end of the text. */
[[nodiscard]] bool sn_json_objects_read(sn_json_objects *objects);
/* Releases the text and the current object. */
void sn_json_objects_free(sn_json_objects *objects);

/* Returns the trimmed string `value`, or the number `value` formatted in `buffer`. For any other
 * value, or nullptr, the text of the result is nullptr. */
sn_span sn_json_format_scalar(const json_t *value, char buffer[SN_NUMBER_SIZE]);

#endif
