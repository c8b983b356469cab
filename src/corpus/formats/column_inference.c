#include "corpus/formats/column_inference.h"

#include "base/path.h"

constexpr size_t MAX_COMPARED_BYTES = 128;
/* A column of sentences has at least one of these means. The second serves scripts without spaces.
 */
constexpr size_t MIN_SENTENCE_WORDS = 3;
constexpr size_t MIN_SENTENCE_NON_ASCII_BYTES = 15;

static sn_span copy_lower_case(char *buffer, size_t capacity, sn_span text)
{
    const size_t length = SN_MIN(text.length, capacity);
    for (size_t i = 0; i < length; i++)
        buffer[i] = sn_to_ascii_lower(text.text[i]);
    return (sn_span){buffer, length};
}

/* Returns true if `normalized` contains at least half of the byte trigrams of `text` that have no
 * digit. */
static bool is_normalized_form(sn_span text, sn_span normalized)
{
    char text_buffer[MAX_COMPARED_BYTES], normalized_buffer[4 * MAX_COMPARED_BYTES];
    text = copy_lower_case(text_buffer, sizeof text_buffer, text);
    normalized = copy_lower_case(normalized_buffer, sizeof normalized_buffer, normalized);
    const size_t order = SN_MIN(text.length, (size_t)3);
    size_t ngram_count = 0, shared_count = 0, run_length = 0;
    for (size_t i = 0; i < text.length; i++) {
        run_length = text.text[i] >= '0' && text.text[i] <= '9' ? 0 : run_length + 1;
        if (run_length < order)
            continue;
        ngram_count++;
        shared_count +=
            memmem(normalized.text, normalized.length, text.text + i + 1 - order, order) != nullptr;
    }
    return ngram_count > 0 && 2 * shared_count >= ngram_count;
}

void sn_column_pair_accumulate(sn_column_pair_stats *stats, const sn_span cells[static 2])
{
    stats->row_count++;
    stats->similar_row_count += is_normalized_form(cells[0], cells[1]);
    for (size_t i = 0; i < SN_COUNT(stats->columns); i++) {
        sn_column_stats *column = &stats->columns[i];
        double number;
        if (sn_parse_number(sn_span_trim(cells[i]), &number)) {
            column->number_count++;
            column->fraction_count += memchr(cells[i].text, '.', cells[i].length) != nullptr;
        }
        for (sn_span remaining = cells[i], word; sn_read_field(&remaining, &word);)
            column->word_count++;
        for (size_t offset = 0; offset < cells[i].length; offset++)
            column->non_ascii_byte_count += (uint8_t)cells[i].text[offset] >= 0x80;
    }
}

static bool has_sentences(const sn_column_stats *column, size_t row_count)
{
    return column->word_count >= MIN_SENTENCE_WORDS * row_count
           || column->non_ascii_byte_count >= MIN_SENTENCE_NON_ASCII_BYTES * row_count;
}

/* Returns true if `text` holds transcripts and `label` cannot. */
static bool is_text_with_label(const sn_column_stats *text, const sn_column_stats *label,
                               size_t row_count)
{
    /* Numbers beside single words may be the transcripts of a digit corpus, beside their speakers.
     */
    if (label->number_count == row_count)
        return text->word_count > row_count || has_sentences(text, row_count);
    return has_sentences(text, row_count) && !has_sentences(label, row_count);
}

sn_column_pair_layout sn_column_pair_infer_layout(const sn_column_pair_stats *stats)
{
    const sn_column_stats *second = &stats->columns[0], *third = &stats->columns[1];
    if (stats->row_count == 0 || 2 * stats->similar_row_count > stats->row_count)
        return SN_COLUMNS_TEXT_NORMALIZED;
    if (is_text_with_label(second, third, stats->row_count))
        return third->fraction_count ? SN_COLUMNS_TEXT_DURATION : SN_COLUMNS_TEXT_SPEAKER;
    return is_text_with_label(third, second, stats->row_count) && !second->fraction_count
               ? SN_COLUMNS_SPEAKER_TEXT
               : SN_COLUMNS_AMBIGUOUS;
}
