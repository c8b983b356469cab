/* Writers of the line-oriented formats: text, NIST's TRN and CTM, and JSON Lines. */
#include "formats/writers/writers.h"
#include "text/utf8.h"

#include <math.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

static const sn_escape_table id_escapes = {[' '] = "_"};
static const sn_escape_table json_escapes = {['"'] = "\\\"", ['\\'] = "\\\\"};

static bool has_text(const char *text)
{
    return text && text[0];
}

static void write_id(FILE *stream, const char *id)
{
    sn_write_escaped_text(stream, has_text(id) ? id : "-", id_escapes);
}

static const char *get_recording_name(const senone_transcript *transcript)
{
    return transcript->recording ? transcript->recording : transcript->id;
}

static bool is_alignment(const senone_transcript *transcript)
{
    for (size_t i = 0; i < transcript->word_count; i++)
        if (transcript->words[i].phone_count || transcript->words[i].kind != SENONE_WORD_SPOKEN)
            return true;
    return false;
}

static void write_number(FILE *stream, double value)
{
    char number[SN_NUMBER_SIZE];
    fputs(sn_format_number(number, isnan(value) ? 0 : SN_CLAMP(value, -1e15, 1e15), 3), stream);
}

/* The labels are bracketed, so that readers of transcripts skip them as annotations. */
static void write_turns(FILE *stream, const senone_transcript *transcript, const char *separator)
{
    const uint32_t *channels = transcript->word_channels;
    for (size_t i = 0; i < transcript->word_count; i++) {
        if (i == 0 || channels[i] != channels[i - 1])
            fprintf(stream, "%s[channel %u]", i ? separator : "", channels[i]);
        putc(' ', stream);
        sn_write_escaped_text(stream, transcript->words[i].word, nullptr);
    }
}

bool sn_write_text(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    if (writer->with_id) {
        write_id(writer->stream, transcript->id);
        fputs(has_text(transcript->text) ? " " : "", writer->stream);
    }
    if (transcript->word_channels && !is_alignment(transcript))
        write_turns(writer->stream, transcript, writer->with_id ? " " : "\n");
    else
        sn_write_escaped_text(writer->stream, transcript->text, nullptr);
    putc('\n', writer->stream);
    return true;
}

static void end_trn_line(FILE *stream, const char *id)
{
    /* sclite takes the id from the last opening parenthesis, so the id must not contain one. */
    static const sn_escape_table escapes = {[' '] = "_", ['('] = "%28", [')'] = "%29"};
    putc('(', stream);
    sn_write_escaped_text(stream, has_text(id) ? id : "-", escapes);
    fputs(")\n", stream);
}

bool sn_write_trn(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    const char *id = transcript->id ? transcript->id : "";
    if (writer->pending_id && strcmp(writer->pending_id, id) != 0)
        sn_finish_transcripts(writer);
    sn_write_escaped_text(writer->stream, transcript->text, nullptr);
    fputs(has_text(transcript->text) ? " " : "", writer->stream);
    if (writer->joins_parts)
        return writer->pending_id || (writer->pending_id = strdup(id));
    end_trn_line(writer->stream, id);
    return true;
}

void sn_finish_transcripts(sn_transcript_writer *writer)
{
    if (writer->stream && writer->pending_id)
        end_trn_line(writer->stream, writer->pending_id);
    free(writer->pending_id);
    writer->pending_id = nullptr;
}

/* A written token may contain spaces, which a field may not. They become underscores, except beside
 * a detached punctuation mark, as in the French "oui !". */
static void write_ctm_word(FILE *stream, const char *word)
{
    bool follows_word = false;
    for (sn_span remaining = sn_span_from_string(word), field; sn_read_field(&remaining, &field);) {
        bool is_word = false;
        for (size_t offset = 0; !is_word && offset < field.length; offset++)
            is_word =
                !U8_IS_TRAIL(field.text[offset]) && u_isalnum(sn_peek_character(field, offset));
        fputs(follows_word && is_word ? "_" : "", stream);
        sn_write_escaped_span(stream, field, id_escapes);
        follows_word |= is_word;
    }
}

static void write_ctm_channel(FILE *stream, const senone_transcript *transcript, uint32_t channel)
{
    static const char *const comments[] = {[SENONE_WORD_UNSPOKEN] = ";; unspoken: ",
                                           [SENONE_WORD_UNWRITTEN] = ";; unwritten: "};
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        if (sn_get_word_channel(transcript, i) != channel)
            continue;
        const int64_t start = sn_round_to_milliseconds(transcript->start + word->start);
        const int64_t end = sn_round_to_milliseconds(transcript->start + word->end);
        if (word->kind != SENONE_WORD_SPOKEN)
            fputs(comments[word->kind], stream);
        else if (!has_text(word->word))
            continue;
        write_id(stream, get_recording_name(transcript));
        putc(' ', stream);
        if (channel)
            fprintf(stream, "%u", channel);
        else
            write_id(stream, transcript->channel ? transcript->channel : "1");
        putc(' ', stream);
        sn_write_seconds(stream, start);
        putc(' ', stream);
        sn_write_seconds(stream, SN_MAX(end - start, 0));
        if (has_text(word->word)) {
            putc(' ', stream);
            write_ctm_word(stream, word->word);
            putc(' ', stream);
            write_number(stream, word->confidence);
        }
        putc('\n', stream);
    }
}

/* sclite requires the order of recording, channel and time. */
bool sn_write_ctm(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    uint32_t channel = sn_find_next_channel(transcript, 0);
    do
        write_ctm_channel(writer->stream, transcript, channel);
    while ((channel = sn_find_next_channel(transcript, channel)));
    return true;
}

static void write_json_string(FILE *stream, const char *prefix, const char *text)
{
    fprintf(stream, "%s\"", prefix);
    sn_write_escaped_text(stream, text, json_escapes);
    putc('"', stream);
}

static void write_json_times(FILE *stream, double start, double end)
{
    fputs(", \"start\": ", stream);
    sn_write_seconds(stream, sn_round_to_milliseconds(start));
    fputs(", \"end\": ", stream);
    sn_write_seconds(stream, sn_round_to_milliseconds(end));
}

static void write_json_word(FILE *stream, const senone_word *word, uint32_t channel,
                            bool with_phones)
{
    write_json_string(stream, "{\"word\": ", word->word);
    write_json_times(stream, word->start, word->end);
    fputs(", \"confidence\": ", stream);
    write_number(stream, word->confidence);
    if (channel)
        fprintf(stream, ", \"channel\": %u", channel);
    if (word->kind != SENONE_WORD_SPOKEN)
        write_json_string(
            stream, ", \"kind\": ", word->kind == SENONE_WORD_UNSPOKEN ? "unspoken" : "unwritten");
    fputs(with_phones ? ", \"phones\": [" : "", stream);
    for (size_t i = 0; i < word->phone_count; i++) {
        write_json_string(stream, i ? ", {\"phone\": " : "{\"phone\": ", word->phones[i].phone);
        write_json_times(stream, word->phones[i].start, word->phones[i].end);
        putc('}', stream);
    }
    fputs(with_phones ? "]}" : "}", stream);
}

static void write_json_channel(FILE *stream, const senone_transcript *transcript)
{
    const char *label = transcript->channel ? transcript->channel : "1";
    if (!transcript->channel && transcript->word_channels)
        fputs(", \"channel\": null", stream);
    else if (label[0] > '0' && label[strspn(label, "0123456789")] == '\0')
        fprintf(stream, ", \"channel\": %s", label);
    else
        write_json_string(stream, ", \"channel\": ", label);
}

/* Locates a result that is only a part of its recording. */
static void write_json_origin(FILE *stream, const senone_transcript *transcript)
{
    write_json_string(stream, ", \"recording\": ", get_recording_name(transcript));
    write_json_channel(stream, transcript);
    if (transcript->speaker)
        write_json_string(stream, ", \"speaker\": ", transcript->speaker);
    else
        fputs(", \"speaker\": null", stream);
    write_json_times(stream, transcript->start, transcript->start + transcript->duration);
}

bool sn_write_json(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    FILE *stream = writer->stream;
    const bool with_phones = is_alignment(transcript);
    write_json_string(stream, "{\"id\": ", transcript->id);
    if (transcript->recording || transcript->channel)
        write_json_origin(stream, transcript);
    write_json_string(stream, ", \"text\": ", transcript->text);
    fputs(", \"words\": [", stream);
    for (size_t i = 0; i < transcript->word_count; i++) {
        fputs(i ? ", " : "", stream);
        write_json_word(stream, &transcript->words[i], sn_get_word_channel(transcript, i),
                        with_phones);
    }
    for (size_t i = 0; i < transcript->alternative_count; i++) {
        write_json_string(stream, i ? ", {\"text\": " : "], \"alternatives\": [{\"text\": ",
                          transcript->alternatives[i].text);
        fputs(", \"score\": ", stream);
        write_number(stream, transcript->alternatives[i].score);
        putc('}', stream);
    }
    fputs("]}\n", stream);
    return true;
}
