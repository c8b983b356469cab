/* Layout detection. A wrong layout would silently produce a wrong error rate, so ambiguous input is
 * an error that asks the user for the layout. */
#include "corpus/formats/formats.h"
#include "formats/fields.h"
#include "formats/transcript_reader.h"
#include "formats/trn.h"
#include "scoring/input/formats.h"
#include "scoring/input/transcripts.h"
#include "text/json.h"

constexpr int MAX_HEADER_LINE_NUMBER = 5;
constexpr int MIN_CAPITALIZED_ID_LENGTH = 9;

static bool is_manifest_header(sn_span line)
{
    for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
        bool has_text_column = false, has_key_column = false;
        for (sn_span remaining = line, cell; sn_consume_until(&remaining, *delimiter, &cell);) {
            if (cell.length >= 2 && cell.text[0] == '"')
                cell = (sn_span){cell.text + 1, cell.length - 2};
            has_text_column |= sn_get_field_name_rank(SN_FIELD_TEXT, cell) != 0;
            has_key_column |= sn_get_field_name_rank(SN_FIELD_AUDIO, cell)
                              || sn_get_field_name_rank(SN_FIELD_ID, cell);
        }
        if (has_text_column && has_key_column)
            return true;
    }
    return false;
}

static bool is_corpus_manifest(const sn_transcript_file *file, sn_transcript_format format)
{
    sn_corpus_format_reader *reader = sn_find_corpus_format_reader(file->path);
    if (reader == sn_read_kaldi || sn_path_has_suffix(file->path, ".fileids")
        || (sn_path_has_suffix(file->path, ".csv") && format != SN_TRANSCRIPT_TIMED_TEXT))
        return true;
    for (size_t i = 0;
         reader == sn_read_table && i < SN_MIN(file->lines.count, MAX_HEADER_LINE_NUMBER); i++)
        if (is_manifest_header(file->lines.items[i]))
            return true;
    return false;
}

/* JSON Lines with ids and texts is a transcript, even if it also has audio paths. */
static bool is_json_manifest(const sn_transcript_file *file, sn_span first_line)
{
    if (sn_find_corpus_format_reader(file->path) != sn_read_json)
        return false;
    json_error_t parse_error;
    json_t *object = sn_json_parse(first_line, 0, &parse_error);
    const json_t *id = json_object_get(object, "id");
    /* On allocation failure, the transcript parser reports the error. */
    const bool is_transcript = object ? (json_string_length(id) || json_is_integer(id))
                                            && json_is_string(json_object_get(object, "text"))
                                      : !parse_error.text[0];
    json_decref(object);
    return !is_transcript && sn_json_is_manifest((sn_span){file->text.items, file->text.count});
}

static bool is_id_text_header(sn_span line)
{
    sn_span names[3];
    return sn_read_fields(&line, names, 3) == 2 && sn_get_field_name_rank(SN_FIELD_ID, names[0])
           && sn_get_field_name_rank(SN_FIELD_TEXT, names[1])
           && names[0].text[names[0].length] == '\t';
}

/* Returns the number of nonblank lines that end in parentheses, and sets `id_count` to the number
 * in which those contain something shaped like an id. */
static size_t count_trn_lines(const sn_transcript_file *file, size_t *id_count)
{
    size_t line_count = 0;
    *id_count = 0;
    for (size_t i = 0; i < file->lines.count; i++) {
        sn_span text, id;
        if (file->lines.items[i].length && sn_trn_parse_line(file->lines.items[i], &text, &id)) {
            line_count++;
            *id_count += sn_is_id_like(id);
        }
    }
    return line_count;
}

static senone_layout get_format_layout(sn_transcript_format format)
{
    switch (format) {
    case SN_TRANSCRIPT_PLAIN:
        return SENONE_LAYOUT_AUTO;
    case SN_TRANSCRIPT_CTM:
        return SENONE_LAYOUT_CTM;
    case SN_TRANSCRIPT_STM:
        return SENONE_LAYOUT_STM;
    case SN_TRANSCRIPT_TRN:
        return SENONE_LAYOUT_TRN;
    case SN_TRANSCRIPT_JSON_LINES:
        return SENONE_LAYOUT_JSON;
    default:
        return SENONE_LAYOUT_DOCUMENT;
    }
}

bool sn_detect_layout(sn_transcript_file *file, sn_transcript_format format, senone_error *error)
{
    if (file->nonblank_line_count == 0)
        return true;
    sn_span *first = file->lines.items;
    while (first->length == 0)
        first++;
    if (is_id_text_header(*first)) {
        first->length = 0;
        file->layout = SENONE_LAYOUT_IDS;
        return true;
    }
    file->layout = is_corpus_manifest(file, format) || is_json_manifest(file, *first)
                       ? SENONE_LAYOUT_CORPUS
                       : get_format_layout(format);
    if (file->layout)
        return true;
    if (sn_has_ambiguous_times((sn_span){file->text.items, file->text.count}))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "%s: the numbers in \"%.*s\" may be times or words; specify --ref-format or "
                       "--hyp-format as ids, plain, ctm or stm",
                       file->name, SN_QUOTE(*first));
    size_t id_count;
    const size_t trn_line_count = count_trn_lines(file, &id_count);
    if (2 * id_count >= file->nonblank_line_count)
        file->layout = SENONE_LAYOUT_TRN;
    else if (trn_line_count == file->nonblank_line_count)
        return sn_fail(
            error, SENONE_ERROR_ARGUMENT,
            "%s: each line ends in parentheses, which may contain an id or a word; specify "
            "--ref-format or --hyp-format as trn, ids or plain",
            file->name);
    return true;
}

/* Statistics for deciding whether the first field of each line is an id. */
typedef struct {
    sn_transcript_file *file;
    const char *option;
    sn_symbol_table keys; /* ids or candidate ids */
    sn_span first_key;
    size_t id_like_count, shared_count;
    bool has_multiple_fields; /* on at least one line */
} id_column_stats;

/* A label such as "[SPEAKER_00]:" and a timestamp have the shape of an id, but are markup. */
static bool is_line_markup(sn_span field)
{
    double seconds;
    return field.text[field.length - 1] == ':'
               ? sn_contains_keyword(field, "speaker")
               : memchr(field.text, ':', field.length) && sn_parse_timestamp(field, &seconds);
}

static bool collect_keys(id_column_stats *stats)
{
    const sn_transcript_file *file = stats->file;
    for (size_t i = 0; !file->layout && i < file->lines.count; i++) {
        sn_span remaining = file->lines.items[i], key;
        if (!sn_read_field(&remaining, &key))
            continue;
        /* A single capitalized name with a digit, such as COVID-19, does not imply an id. */
        const bool is_proper_name = file->nonblank_line_count == 1 && key.text[0] >= 'A'
                                    && key.text[0] <= 'Z' && key.length < MIN_CAPITALIZED_ID_LENGTH;
        const bool has_two_columns = remaining.length && remaining.text[0] == '\t'
                                     && !memchr(remaining.text + 1, '\t', remaining.length - 1);
        stats->id_like_count +=
            ((sn_is_id_like(key) && !is_proper_name) || has_two_columns) && !is_line_markup(key);
        stats->has_multiple_fields = stats->has_multiple_fields || sn_span_trim(remaining).length;
        stats->first_key = stats->first_key.length ? stats->first_key : key;
    }
    return sn_collect_names(file, &stats->keys);
}

static void count_shared_keys(id_column_stats *stats, const id_column_stats *other)
{
    for (uint32_t i = 0; i < stats->keys.count; i++)
        stats->shared_count +=
            sn_symbol_table_find(&other->keys, sn_symbol_table_get_name(&stats->keys, i),
                                 sn_symbol_table_get_length(&stats->keys, i))
            != SN_NONE;
}

static bool has_likely_ids(const id_column_stats *stats)
{
    return 2 * stats->id_like_count > stats->file->nonblank_line_count;
}

/* One duplicate key in ten lines may be a mistake; more indicate that the keys are words. */
static bool has_possible_ids(const id_column_stats *stats)
{
    return stats->has_multiple_fields
           && 10 * (size_t)stats->keys.count >= 9 * stats->file->nonblank_line_count;
}

/* Returns the layout of a nonempty file, or AUTO if it is ambiguous. */
static senone_layout infer_layout(const id_column_stats *stats, const id_column_stats *other)
{
    const senone_layout other_layout = other->file->layout;
    if (sn_layout_lacks_ids(other_layout))
        return has_likely_ids(stats) && stats->file->nonblank_line_count > 1 ? SENONE_LAYOUT_AUTO
                                                                             : SENONE_LAYOUT_PLAIN;
    if (other->keys.count == 0)
        return has_likely_ids(stats)     ? SENONE_LAYOUT_IDS
               : has_possible_ids(stats) ? SENONE_LAYOUT_AUTO
                                         : SENONE_LAYOUT_PLAIN;
    if (other_layout)
        return stats->shared_count || has_likely_ids(stats) ? SENONE_LAYOUT_IDS
               : other->keys.count == 1                     ? SENONE_LAYOUT_DOCUMENT
                                                            : SENONE_LAYOUT_AUTO;
    if (has_likely_ids(stats) && has_likely_ids(other))
        return SENONE_LAYOUT_IDS;
    const bool is_mostly_shared =
        2 * stats->shared_count > SN_MIN(stats->keys.count, other->keys.count);
    if (has_likely_ids(stats) || has_likely_ids(other))
        return is_mostly_shared ? SENONE_LAYOUT_IDS : SENONE_LAYOUT_AUTO;
    return is_mostly_shared && has_possible_ids(stats) && has_possible_ids(other)
               ? SENONE_LAYOUT_AUTO
               : SENONE_LAYOUT_PLAIN;
}

static bool resolve_layout(const id_column_stats *stats, const id_column_stats *other,
                           const senone_score_options *options, senone_error *error)
{
    sn_transcript_file *file = stats->file;
    if (file->layout || file->nonblank_line_count == 0)
        return true;
    file->layout = infer_layout(stats, other);
    if (file->layout)
        return sn_parse_text_lines(file, options, error);
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "%s: \"%.*s\" may be an id or a word; add `%s ids` if each line starts with an "
                   "id, or `%s plain` if none does",
                   file->name, SN_QUOTE(stats->first_key), stats->option, stats->option);
}

static void resolve_empty_layout(sn_transcript_file *empty_file, const sn_transcript_file *other)
{
    if (!empty_file->layout)
        empty_file->layout = other->layout == SENONE_LAYOUT_STM   ? SENONE_LAYOUT_CTM
                             : sn_layout_lacks_ids(other->layout) ? SENONE_LAYOUT_PLAIN
                                                                  : SENONE_LAYOUT_IDS;
}

bool sn_resolve_layouts(sn_transcript_file *reference, sn_transcript_file *hypothesis,
                        const senone_score_options *options, senone_error *error)
{
    if (!sn_match_file_names(reference, hypothesis) || !sn_match_file_names(hypothesis, reference))
        return sn_fail_memory(error);
    if (reference->layout && hypothesis->layout)
        return true;
    id_column_stats reference_stats = {.file = reference, .option = "--ref-format"};
    id_column_stats hypothesis_stats = {.file = hypothesis, .option = "--hyp-format"};
    bool ok = (collect_keys(&reference_stats) && collect_keys(&hypothesis_stats))
              || sn_fail_memory(error);
    count_shared_keys(&reference_stats, &hypothesis_stats);
    hypothesis_stats.shared_count = reference_stats.shared_count;
    ok = ok && resolve_layout(&reference_stats, &hypothesis_stats, options, error)
         && resolve_layout(&hypothesis_stats, &reference_stats, options, error);
    resolve_empty_layout(hypothesis, reference);
    resolve_empty_layout(reference, hypothesis);
    sn_symbol_table_free(&reference_stats.keys);
    sn_symbol_table_free(&hypothesis_stats.keys);
    return ok;
}
