/* Transcripts of one recording, such as subtitles, and directories of them. Their ids come from
 * their file names. */
#include "corpus/paths.h"
#include "formats/extensions.h"
#include "formats/fields.h"
#include "formats/transcript_directory.h"
#include "formats/transcript_reader.h"
#include "scoring/input/formats.h"
#include "text/utf8.h"

/* Adds the whole of `parsed`, which was read from `path`, to `file` as one entry. */
static bool add_document(sn_transcript_file *file, sn_parsed_transcript *parsed, const char *path,
                         sn_span id, const senone_observer *observer, senone_error *error)
{
    if (parsed->warning)
        sn_warn(observer, "%s: %s", path, parsed->warning);
    SN_AUTO_ARRAY sn_chars text = {};
    if (!sn_join_transcript_text(parsed, path, &text, error))
        return false;
    const sn_transcript_entry entry = {
        .id = id, .text = {sn_arena_copy_string(&file->arena, text.items, text.count), text.count}};
    return (entry.text.text && SN_PUSH(file->entries, entry)) || sn_fail_memory(error);
}

bool sn_read_document(sn_transcript_file *file, const senone_score_options *options,
                      senone_error *error)
{
    file->layout = SENONE_LAYOUT_DOCUMENT;
    return sn_parse_transcript(&file->parsed, file->name,
                               (sn_span){file->text.items, file->text.count},
                               &(sn_transcript_options){.tiers = options->tiers}, error)
           && add_document(file, &file->parsed, file->name, sn_span_from_string(""),
                           options->observer, error);
}

/* Returns the id that `senone transcribe` gives to the audio of the transcript named `stem`: it has
 * underscores for whitespace, and no audio extension. Its text is nullptr on allocation failure. */
static sn_span make_path_id(sn_arena *arena, sn_span stem)
{
    char *id = SN_NEW(arena, char, stem.length + 1), *output = id;
    if (!id)
        return (sn_span){};
    for (size_t start = 0, end = 0; start < stem.length; start = end) {
        if (u_isUWhiteSpace(sn_read_character(stem, &end)))
            *output++ = '_';
        else
            output = mempcpy(output, stem.text + start, end - start);
    }
    return (sn_span){id,
                     (size_t)((sn_path_is_audio(id) ? sn_path_get_extension(id) : output) - id)};
}

/* Returns false only on allocation failure. */
static bool add_listed_transcript(sn_transcript_file *file, const sn_listed_transcript *listed,
                                  const senone_score_options *options)
{
    const sn_span id = make_path_id(&file->arena, listed->stem);
    const char *path = sn_arena_copy_string(&file->arena, listed->path, strlen(listed->path));
    if (!id.text || !path || !SN_PUSH(file->source_paths, path))
        return false;
    const sn_transcript_options transcript_options = {.encoding = options->encoding,
                                                      .tiers = options->tiers,
                                                      .is_verbatim =
                                                          options->exact || options->sclite};
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript parsed = {};
    senone_error error;
    if (sn_read_transcript(&parsed, path, &transcript_options, &error)
        && add_document(file, &parsed, path, id, options->observer, &error))
        return true;
    if (error.status == SENONE_ERROR_MEMORY)
        return false;
    sn_warn(options->observer, "%s", error.message);
    file->skipped_count++;
    return true;
}

bool sn_read_transcript_directory(sn_transcript_file *file, const senone_score_options *options,
                                  senone_error *error)
{
    SN_AUTO(sn_transcript_listing_free) sn_transcript_listing listing = {};
    if (!sn_list_transcripts(&listing, file->path, error))
        return false;
    file->has_path_ids = listing.files.count > 0;
    for (size_t i = 0; i < listing.files.count; i++)
        if (!add_listed_transcript(file, &listing.files.items[i], options))
            return sn_fail_memory(error);
    return true;
}

/* Removes leading directories from each id until it is in `other_names`, if that is possible and
 * gives no other file's path. */
static bool shorten_path_ids(sn_transcript_file *file, const sn_symbol_table *other_names)
{
    SN_AUTO(sn_symbol_table_free) sn_symbol_table paths = {};
    if (!sn_collect_names(file, &paths))
        return false;
    for (size_t i = 0; i < file->entries.count; i++) {
        sn_span *id = &file->entries.items[i].id, suffix = *id, directory;
        while (!sn_has_name(other_names, suffix) && sn_consume_until(&suffix, '/', &directory)) {
        }
        if (suffix.length && !sn_has_name(&paths, suffix))
            *id = suffix;
    }
    return true;
}

/* Gives the document its file name as id if that is in `other_names`. A name that is also the
 * document's first word may be the first word of the other file too, and so is not used. */
static bool name_document(sn_transcript_file *file, const sn_symbol_table *other_names)
{
    const char *name = sn_path_get_basename(file->path);
    const sn_span id =
        make_path_id(&file->arena, (sn_span){name, sn_get_transcript_extension(name).stem_length});
    sn_transcript_entry *entry = &file->entries.items[0];
    bool is_first_word = id.length <= entry->text.length;
    for (size_t i = 0; is_first_word && i < id.length; i++)
        is_first_word = sn_to_ascii_lower(id.text[i]) == sn_to_ascii_lower(entry->text.text[i]);
    if (sn_has_name(other_names, id) && !is_first_word) {
        entry->id = id;
        file->layout = SENONE_LAYOUT_IDS;
    }
    return id.text;
}

bool sn_match_file_names(sn_transcript_file *file, const sn_transcript_file *other)
{
    const bool is_document =
        file->layout == SENONE_LAYOUT_DOCUMENT && file->parsed.format > SN_TRANSCRIPT_PLAIN;
    if (!file->has_path_ids && !is_document)
        return true;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table other_names = {};
    return sn_collect_names(other, &other_names)
           && (is_document ? name_document : shorten_path_ids)(file, &other_names);
}
