#include "corpus/formats/columns.h"

#include "base/path.h"

constexpr size_t MAX_NAME_BYTES = 64;

/* In order of preference, in lower case and without spaces or punctuation. */
static const char *const field_names[SN_FIELD_COUNT] = {
    [SN_FIELD_AUDIO] = ("path audiofilepath audiopath audiofile audiofilename filepath wavfilename "
                        "wavpath wavfile filename file audio wav clip recording"),
    [SN_FIELD_TEXT] = "text sentence transcript transcription normalizedtext rawtext words wrd txt",
    [SN_FIELD_SPEAKER] = "speaker speakerid clientid spk spkid speakername",
    [SN_FIELD_ID] = "id utteranceid uttid utt key",
    [SN_FIELD_RECORDING] = "recordingid",
    [SN_FIELD_START] =
        ("start starttime begin begintime onset offset tmin xmin from starts startms "
         "beginms offsetms"),
    [SN_FIELD_END] = "end endtime stop stoptime tmax xmax to until ends endms finish",
    [SN_FIELD_DURATION] = "duration dur durationms",
    [SN_FIELD_CHANNEL] = "channel chan ch channelselector",
};
static const char metadata_names[] =
    "upvotes downvotes age gender sex accent accents variant locale segment sentenceid "
    "sentencedomain lang language sourcelang targetlang samplerate samplingrate channels "
    "numchannels numsamples numframes wavfilesize filesize size split confidence snr license";
/* Words that may accompany the name of a time or a channel, as in "segment_start_time". */
static const char qualifier_words[] =
    "time timestamp timecode ts t in at audio clip segment seg utterance utt id index idx number "
    "num no pos position";
/* Words that show that a name such as "start_date" is not a time in the audio. */
static const char non_audio_words[] =
    "date day year utc char character byte text token line page count name title url";

uint32_t sn_find_in_word_list(const char *list, sn_span word)
{
    for (uint32_t position = 1; *list; position++) {
        const size_t length = strcspn(list, " ");
        size_t matched_length = 0;
        while (length == word.length && matched_length < length
               && sn_to_ascii_lower(word.text[matched_length]) == list[matched_length])
            matched_length++;
        if (matched_length == length)
            return position;
        list += length + (list[length] == ' ');
    }
    return 0;
}

sn_time_unit sn_parse_time_unit(sn_span name)
{
    static const char *const unit_names[] = {
        [SN_UNIT_SECONDS] = "s sec secs second seconds ss",
        [SN_UNIT_MILLISECONDS] = "ms msec msecs millis millisec millisecond milliseconds",
        [SN_UNIT_MICROSECONDS] = "us µs usec microseconds",
        [SN_UNIT_MINUTES] = "min mins minute minutes mm",
        [SN_UNIT_HOURS] = "h hh hour hours",
        [SN_UNIT_SAMPLES] = "sample samples",
        [SN_UNIT_FRAMES] = "frame frames",
    };
    for (sn_time_unit unit = SN_UNIT_SECONDS; unit < SN_COUNT(unit_names); unit++)
        if (sn_find_in_word_list(unit_names[unit], name))
            return unit;
    return SN_UNIT_UNSPECIFIED;
}

uint32_t sn_parse_channel_label(sn_span label)
{
    if (sn_find_in_word_list("l left", label))
        return 1;
    if (sn_find_in_word_list("r right", label))
        return 2;
    const uint32_t number = sn_find_in_word_list("1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16", label);
    return number ? number : sn_find_in_word_list("a b c d e f g h", label);
}

static bool is_lower_case(char character)
{
    return character >= 'a' && character <= 'z';
}

static bool is_word_character(char character)
{
    return is_lower_case(sn_to_ascii_lower(character)) || (character >= '0' && character <= '9')
           || (uint8_t)character >= 0x80;
}

/* Consumes the next word of a name such as "Start (s)", "start_time" or "startTime". */
static bool consume_name_word(sn_span *remaining, sn_span *word)
{
    const char *text = remaining->text;
    size_t start = 0;
    while (start < remaining->length && !is_word_character(text[start]))
        start++;
    if (start == remaining->length)
        return false;
    size_t end = start + 1;
    while (end < remaining->length && is_word_character(text[end])
           && !(is_lower_case(text[end - 1]) && sn_to_ascii_lower(text[end]) != text[end]))
        end++;
    *word = sn_span_slice(*remaining, start, end);
    *remaining = sn_span_slice(*remaining, end, remaining->length);
    return true;
}

/* Sets the field and rank of `column` if `word` names a field from `first_field` onward. */
static bool match_field(sn_column *column, sn_manifest_field first_field, sn_span word)
{
    for (sn_manifest_field field = first_field; field < SN_FIELD_COUNT; field++)
        if ((column->rank = sn_find_in_word_list(field_names[field], word))) {
            column->field = field;
            return true;
        }
    return false;
}

/* Classifies a name that consists of a time or channel name, qualifiers and a unit. */
static void classify_words(sn_column *column)
{
    sn_column selector = {.field = SN_FIELD_UNKNOWN};
    bool has_unknown_word = false, is_non_audio = false;
    for (sn_span remaining = column->name, word; consume_name_word(&remaining, &word);) {
        const sn_time_unit unit = sn_parse_time_unit(word);
        if (unit) /* seconds take precedence, as in "hh:mm:ss.ms" */
            column->unit = column->unit == SN_UNIT_SECONDS ? SN_UNIT_SECONDS : unit;
        else if (!sn_find_in_word_list(qualifier_words, word)
                 && !(selector.field == SN_FIELD_UNKNOWN
                      && match_field(&selector, SN_FIELD_START, word)))
            has_unknown_word = true;
        is_non_audio |= sn_find_in_word_list(non_audio_words, word) != 0;
        column->is_zero_based |= sn_find_in_word_list("index idx", word) != 0;
    }
    if (!has_unknown_word) {
        column->field = selector.field;
        column->rank = selector.rank;
    } else if (!is_non_audio && selector.field != SN_FIELD_DURATION) {
        column->suspected_field = selector.field;
    }
}

sn_column sn_classify_column(sn_span name)
{
    sn_column column = {
        .name = name, .field = SN_FIELD_UNKNOWN, .suspected_field = SN_FIELD_UNKNOWN};
    if (name.length == 0 || name.length > MAX_NAME_BYTES)
        return column;
    column.name = sn_span_trim(name);
    char letters[MAX_NAME_BYTES];
    sn_span compact_name = {letters, 0};
    for (size_t i = 0; i < column.name.length; i++)
        if (!strchr(" _-.#*:", column.name.text[i]))
            letters[compact_name.length++] = column.name.text[i];
    if (match_field(&column, SN_FIELD_AUDIO, compact_name)) {
        if (sn_find_in_word_list("startms beginms offsetms endms durationms", compact_name))
            column.unit = SN_UNIT_MILLISECONDS;
        column.is_zero_based = sn_find_in_word_list("channelselector", compact_name); /* NeMo */
    } else if (sn_find_in_word_list(metadata_names, compact_name)) {
        column.field = SN_FIELD_METADATA;
    } else {
        classify_words(&column);
    }
    return column;
}

uint32_t sn_get_field_name_rank(sn_manifest_field field, sn_span name)
{
    const sn_column column = sn_classify_column(name);
    return column.field == field ? column.rank : 0;
}
