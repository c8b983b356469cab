#include "text/normalization/annotations.h"

#include "text/normalization/language.h"

enum { MAX_ANNOTATION_BYTES = 200, MAX_SOUND_NAME_BYTES = 32, MAX_LIST_MARKER_BYTES = 4 };

static bool has_sound_keyword(sn_span content)
{
    static const char keywords[] =
        "applau beep breath chuckl cough crosstalk inaudib laugh music noise pause sigh silence "
        "cheering gasp groan grunt indistinct screaming sobbing throat whispering whispers "
        "sneez unintellig aplauso música pausa risa ruido bip bruit musique rire lach "
        "аплодис музык пауз смех шум";
    char lower[MAX_SOUND_NAME_BYTES + 1] = " ";
    if (content.length > MAX_SOUND_NAME_BYTES)
        return false;
    for (size_t i = 0; i < content.length; i++)
        lower[i + 1] =
            (char)(content.text[i] >= 'A' && content.text[i] <= 'Z' ? content.text[i] + 32
                                                                    : content.text[i]);
    for (sn_span remaining = sn_span_from_string(keywords), keyword;
         sn_read_field(&remaining, &keyword);) {
        const char *match = memmem(lower + 1, content.length, keyword.text, keyword.length);
        if (match && match[-1] == ' ')
            return true;
    }
    return false;
}

static bool is_sentence_start(sn_span text, size_t offset)
{
    const sn_span preceding_text = sn_span_trim(sn_span_slice(text, 0, offset));
    return preceding_text.length == 0
           || strchr(".!?", preceding_text.text[preceding_text.length - 1]);
}

/* Most parenthesized text is spoken. It is an annotation if it names a sound, if it is an
 * identifier such as (talk_1), or if it lacks final punctuation and lies between sentences. A list
 * marker such as (a) or (iii) before a sentence is spoken. */
static bool is_parenthetical_annotation(sn_span text, size_t open_offset, size_t close_offset)
{
    const sn_span content = sn_span_slice(text, open_offset + 1, close_offset);
    if (has_sound_keyword(content) || content.text[0] == '%'
        || (memchr(content.text, '_', content.length)
            && !memchr(content.text, ' ', content.length)))
        return true;
    if (strchr(".!?", text.text[close_offset - 1]) || !is_sentence_start(text, open_offset))
        return false;
    size_t offset = close_offset + 1;
    while (offset < text.length) {
        const UChar32 character = sn_read_character(text, &offset);
        if (!u_isUWhiteSpace(character))
            return u_isupper(character) && content.length > MAX_LIST_MARKER_BYTES
                   && u_isalpha(sn_peek_character(content, 0));
    }
    return true;
}

/* Returns the length of NIST's %HESITATION or Kaldi's !SIL at `offset`, or 0. */
static size_t get_filler_length(sn_span text, size_t offset)
{
    static const char *const fillers[] = {"%HESITATION", "%hesitation", "!SIL", "!sil"};
    if (offset > 0 && text.text[offset - 1] != ' ')
        return 0;
    for (size_t i = 0; i < SN_COUNT(fillers); i++) {
        const size_t end = offset + strlen(fillers[i]);
        if (end <= text.length && sn_span_equals(sn_span_slice(text, offset, end), fillers[i])
            && !u_isalpha(sn_peek_character(text, end)))
            return end - offset;
    }
    return 0;
}

/* Returns whether the bracket at `offset` opens an annotation, as opposed to being a sign. */
static bool is_annotation_start(sn_span text, size_t offset)
{
    const char second = text.text[offset + 1];
    const bool has_letter = u_isalpha(sn_peek_character(text, offset + 1));
    switch (text.text[offset]) {
    case '[':
        return true;
    case '+': /* Sphinx's ++NOISE++ */
        return second == '+' && u_isalpha(text.text[offset + 2]);
    case '(':
        return has_letter || second == '/' || u_isdigit(second)
               || (second == '%' && u_isalpha(text.text[offset + 2]));
    case '<': /* also Whisper's <|en|> and the word time <00:02.50> of LRC */
        return has_letter || second == '/' || second == '|'
               || (u_isdigit(second) && offset + 3 < text.length && text.text[offset + 3] == ':');
    default:
        return has_letter || second == '/';
    }
}

size_t sn_get_annotation_length(sn_span text, size_t offset)
{
    static const char openers[] = "[<{(+", closers[] = "]>})+";
    if (text.text[offset] == '%' || text.text[offset] == '!')
        return get_filler_length(text, offset);
    const char *opener = memchr(openers, text.text[offset], sizeof openers - 1);
    if (!opener || text.length - offset < 3 || !is_annotation_start(text, offset))
        return 0;
    const size_t end = SN_MIN(text.length, offset + MAX_ANNOTATION_BYTES);
    size_t close_offset = offset + 1 + (*opener == '+');
    while (close_offset < end && text.text[close_offset] != closers[opener - openers])
        close_offset++;
    if (*opener == '+' && close_offset < end)
        close_offset++;
    if (close_offset >= end || text.text[close_offset] != closers[opener - openers]
        || (*opener == '(' && !is_parenthetical_annotation(text, offset, close_offset)))
        return 0;
    return close_offset + 1 - offset;
}
