#include "corpus/formats/key_value_file.h"
#include "formats/fields.h"

void sn_split_leading_key(sn_span line, sn_key_value_line *entry)
{
    sn_read_field(&line, &entry->key);
    entry->value = sn_span_trim(line);
}

bool sn_key_value_file_load(sn_key_value_file *file, sn_corpus_reader *reader, const char *path,
                            sn_line_splitter *split_line)
{
    sn_span remaining, line;
    file->path = path;
    if (!sn_corpus_reader_load_file(reader, path, &remaining))
        return false;
    for (size_t line_number = 1; sn_consume_until(&remaining, '\n', &line); line_number++) {
        if ((line = sn_span_trim(line)).length == 0)
            continue;
        sn_key_value_line entry = {.line_number = line_number};
        split_line(line, &entry);
        if (entry.key.length == 0) /* identify the line by its index */
            entry.key = sn_span_from_string(
                sn_corpus_reader_format_string(reader, " %zu", file->lines.count));
        const uint32_t key_index =
            sn_symbol_table_add(&file->keys, entry.key.text, entry.key.length);
        if (key_index < file->lines.count)
            sn_corpus_reader_add_diagnostic(
                reader, "%s:%zu: the id \"%.*s\" is already used on line %zu", path, line_number,
                SN_QUOTE(entry.key), file->lines.items[key_index].line_number);
        else if (!sn_corpus_reader_check_allocation(reader, key_index != SN_NONE
                                                                && SN_PUSH(file->lines, entry)))
            return false;
    }
    return true;
}

const sn_key_value_line *sn_key_value_file_use_key(sn_key_value_file *file, sn_span key)
{
    const uint32_t key_index = sn_symbol_table_find(&file->keys, key.text, key.length);
    if (key_index >= file->lines.count)
        return nullptr;
    file->lines.items[key_index].is_used = true;
    return &file->lines.items[key_index];
}

void sn_key_value_file_report_unused(const sn_key_value_file *file, sn_corpus_reader *reader,
                                     const char *other_path)
{
    for (size_t i = 0; i < file->lines.count; i++)
        if (!file->lines.items[i].is_used)
            sn_corpus_reader_add_diagnostic(
                reader, "%s:%zu: \"%.*s\" has a transcript but is not in %s", file->path,
                file->lines.items[i].line_number, SN_QUOTE(file->lines.items[i].key), other_path);
}

void sn_key_value_file_free(sn_key_value_file *file)
{
    SN_FREE_ARRAYS(&file->lines);
    sn_symbol_table_free(&file->keys);
}
