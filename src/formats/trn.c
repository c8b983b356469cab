#include "formats/trn.h"

#include "base/path.h"
#include "formats/fields.h"

constexpr size_t MIN_NUMERIC_ID_LENGTH = 7;

bool sn_trn_split_line(sn_span line, sn_span *text, sn_span *label)
{
    const sn_span trimmed = sn_span_trim(line);
    if (trimmed.length == 0 || trimmed.text[trimmed.length - 1] != ')')
        return false;
    const char *const closing = trimmed.text + trimmed.length - 1, *opening = closing;
    size_t depth = 1;
    while (depth > 0 && opening > line.text) {
        opening--;
        depth += *opening == ')';
        depth -= *opening == '(';
    }
    if (depth > 0)
        return false;
    *text = (sn_span){line.text, (size_t)(opening - line.text)};
    *label = sn_span_trim((sn_span){opening + 1, (size_t)(closing - opening) - 1});
    return true;
}

static sn_span strip_sentence_boundaries(sn_span text)
{
    if (text.length < 3 || memcmp(text.text, "<s>", 3) != 0)
        return text;
    text = sn_span_trim((sn_span){text.text + 3, text.length - 3});
    if (text.length >= 4 && memcmp(text.text + text.length - 4, "</s>", 4) == 0)
        text.length -= 4;
    return text;
}

bool sn_trn_parse_line(sn_span line, sn_span *text, sn_span *id)
{
    sn_span words, label, id_field, field;
    if (!sn_trn_split_line(line, &words, &label) || !sn_read_field(&label, &id_field))
        return false;
    double score;
    if (sn_read_field(&label, &field)
        && (!sn_parse_number(field, &score) || sn_read_field(&label, &field)))
        return false;
    *text = strip_sentence_boundaries(words);
    *id = id_field;
    return true;
}

bool sn_is_id_like(sn_span field)
{
    if (memchr(field.text + 1, '_', field.length - 1))
        return true;
    const char first = sn_to_ascii_lower(field.text[0]);
    if (sn_is_ascii_digit(first))
        return field.length >= MIN_NUMERIC_ID_LENGTH
               || (first == '0' && field.length > 1 && sn_is_ascii_digit(field.text[1]));
    const bool has_id_prefix = (first >= 'a' && first <= 'z') || first == '/' || first == '.';
    for (size_t i = 1; has_id_prefix && i < field.length; i++)
        if (sn_is_ascii_digit(field.text[i]))
            return true;
    return false;
}
