#include "scoring/input/transcript_file.h"

#include "formats/transcript_reader.h"

bool sn_fail_with_entry_location(senone_error *error, const sn_transcript_file *file,
                                 const sn_transcript_entry *entry)
{
    if (entry->line_number)
        return sn_fail_with_location(error, "%s:%zu: ", file->name, entry->line_number);
    return sn_fail_with_location(error, "%s: %.*s: ", file->name, SN_QUOTE(entry->id));
}

/* A line has one segment for each speaker turn. On allocation failure, `arena` has failed. */
static sn_span join_segments(sn_arena *arena, const sn_text_segment *segments, size_t first,
                             size_t end)
{
    if (end - first == 1)
        return segments[first].text;
    size_t length = 0;
    for (size_t i = first; i < end; i++)
        length += segments[i].text.length + 1;
    char *text = SN_NEW(arena, char, length), *output = text;
    for (size_t i = first; text && i < end; i++) {
        output = mempcpy(output, segments[i].text.text, segments[i].text.length);
        *output++ = '\n';
    }
    return (sn_span){text, length};
}

/* Replaces each nonblank line by the text that the plain text reader finds on it. */
static bool remove_line_markup(sn_transcript_file *file, senone_error *error)
{
    if (!sn_parse_transcript(&file->parsed, file->name,
                             (sn_span){file->text.items, file->text.count},
                             &(sn_transcript_options){.format = SN_TRANSCRIPT_PLAIN}, error))
        return false;
    const sn_text_segment *segments = file->parsed.segments.items;
    for (size_t i = 0, first = 0, end = 0; i < file->lines.count; i++, first = end) {
        while (end < file->parsed.segments.count && segments[end].line_number == i + 1)
            end++;
        if (file->lines.items[i].length)
            file->lines.items[i] = join_segments(&file->arena, segments, first, end);
    }
    return !file->arena.failed || sn_fail_memory(error);
}

bool sn_parse_text_lines(sn_transcript_file *file, const senone_score_options *options,
                         senone_error *error)
{
    if (file->layout != SENONE_LAYOUT_IDS && !options->exact && !options->sclite
        && !remove_line_markup(file, error))
        return false;
    for (size_t i = 0; i < file->lines.count; i++) {
        sn_transcript_entry entry = {.text = file->lines.items[i], .line_number = i + 1};
        if (entry.text.length == 0)
            continue;
        if (file->layout == SENONE_LAYOUT_IDS)
            sn_read_field(&entry.text, &entry.id);
        if (!SN_PUSH(file->entries, entry))
            return sn_fail_memory(error);
    }
    return true;
}

static bool add_name(sn_symbol_table *names, sn_span name)
{
    return name.length == 0 || sn_symbol_table_add(names, name.text, name.length) != SN_NONE;
}

bool sn_collect_names(const sn_transcript_file *file, sn_symbol_table *names)
{
    bool ok = true;
    for (size_t i = 0; ok && i < file->entries.count; i++)
        ok = add_name(names, file->entries.items[i].id)
             && add_name(names, file->entries.items[i].recording);
    for (size_t i = 0; ok && i < file->timed_texts.count; i++)
        ok = add_name(names, file->timed_texts.items[i].recording);
    for (size_t i = 0; ok && !file->layout && i < file->lines.count; i++) {
        sn_span remaining = file->lines.items[i], first_field;
        ok = !sn_read_field(&remaining, &first_field) || add_name(names, first_field);
    }
    return ok;
}
