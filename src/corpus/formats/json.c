/* JSON Lines manifests, and JSON arrays of the same objects. */
#include "corpus/formats/formats.h"
#include "corpus/formats/lhotse.h"
#include "corpus/formats/record.h"

typedef struct {
    sn_manifest manifest;
    sn_symbol_table keys;
    SN_ARRAY(sn_column) columns; /* indexed as `keys` */
    sn_arena numbers;            /* the formatted numbers of the current object */
} json_manifest;

/* Returns the meaning of `key`, which is classified once for the whole manifest. */
static sn_column get_column(json_manifest *json, const char *key)
{
    const sn_span name = sn_span_from_string(key);
    const uint32_t index = sn_symbol_table_add(&json->keys, name.text, name.length);
    sn_column column =
        index < json->columns.count ? json->columns.items[index] : sn_classify_column(name);
    sn_corpus_reader_check_allocation(
        json->manifest.reader,
        index != SN_NONE && (index < json->columns.count || SN_PUSH(json->columns, column)));
    column.name = name;
    return column;
}

static sn_span format_value(json_manifest *json, const sn_column *column, const json_t *value)
{
    if (json_array_size(value) == 1 && column->field >= SN_FIELD_START) /* "channel": [0] */
        value = json_array_get(value, 0);
    /* A placeholder, so that a list is reported as an invalid selector or as an ignored field. */
    if (column->field >= SN_FIELD_START && (json_array_size(value) || json_object_size(value)))
        return sn_span_from_string(json_is_array(value) ? "[...]" : "{...}");
    char buffer[SN_NUMBER_SIZE];
    const sn_span text = sn_json_format_scalar(value, buffer);
    if (!json_is_number(value))
        return text;
    const char *copy = sn_arena_copy_string(&json->numbers, text.text, text.length);
    return sn_corpus_reader_check_allocation(json->manifest.reader, copy != nullptr)
               ? (sn_span){copy, text.length}
               : (sn_span){};
}

static void read_members(json_manifest *json, sn_manifest_record *record, json_t *object)
{
    for (void *member = json_object_iter(object); member;
         member = json_object_iter_next(object, member)) {
        const sn_column column = get_column(json, json_object_iter_key(member));
        json_t *value = json_object_iter_value(member);
        const sn_span text = format_value(json, &column, value);
        if (column.field == SN_FIELD_AUDIO && json_is_object(value)) /* "audio": {"path": ...} */
            read_members(json, record, value);
        else if (text.text)
            sn_manifest_set_cell(&json->manifest, record, &column, text);
    }
}

static void free_json_manifest(json_manifest *json)
{
    sn_symbol_table_free(&json->manifest.ignored_names);
    sn_symbol_table_free(&json->keys);
    SN_FREE_ARRAYS(&json->columns);
    sn_arena_free(&json->numbers);
}

bool sn_json_file_is_manifest(sn_corpus_reader *reader, const char *path, sn_span leading_text)
{
    SN_AUTO(sn_json_objects_free)
    sn_json_objects objects = sn_json_objects_create(reader, path, leading_text);
    SN_AUTO(free_json_manifest) json_manifest json = {.manifest = {.reader = reader, .path = path}};
    json_auto_t *object = sn_json_objects_peek(&objects);
    const sn_lhotse_kind kind = sn_lhotse_get_kind(path, object);
    if (kind != SN_LHOTSE_NONE)
        return kind != SN_LHOTSE_RECORDINGS || !sn_lhotse_find_supervisions(reader, path);
    sn_manifest_record record = {};
    read_members(&json, &record, object);
    return record.cells[SN_FIELD_AUDIO].value.text && record.cells[SN_FIELD_TEXT].value.text;
}

bool sn_json_is_manifest(sn_span leading_text)
{
    sn_corpus_reader reader = {.corpus = &(sn_corpus){}};
    const bool is_manifest = sn_json_file_is_manifest(&reader, "", leading_text);
    sn_arena_free(&reader.scratch);
    return is_manifest;
}

void sn_read_json(sn_corpus_reader *reader, const char *path)
{
    sn_span text;
    if (!sn_corpus_reader_load_file(reader, path, &text))
        return;
    SN_AUTO(sn_json_objects_free)
    sn_json_objects objects = sn_json_objects_create(reader, path, text);
    json_auto_t *first_object = sn_json_objects_peek(&objects);
    const sn_lhotse_kind kind = sn_lhotse_get_kind(path, first_object);
    if (kind != SN_LHOTSE_NONE) {
        sn_read_lhotse(&objects, kind);
        return;
    }
    SN_AUTO(free_json_manifest) json_manifest json = {.manifest = {.reader = reader, .path = path}};
    while (sn_json_objects_read(&objects)) {
        sn_manifest_record record = {.line_number = objects.line_number};
        read_members(&json, &record, objects.object);
        sn_manifest_add_record(&json.manifest, &record);
        sn_arena_free(&json.numbers);
    }
    sn_manifest_finish(&json.manifest);
}
