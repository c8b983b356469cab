/* A transcript, parsed as its detected format and as each of the others. */
#include "formats/transcript_reader.h"
#include "support.h"

static void parse_as(sn_span text, sn_transcript_format format)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    SN_AUTO_ARRAY sn_chars joined_text = {};
    const sn_transcript_options options = {.format = format, .keep_alternatives = text.length % 2};
    senone_error error = {};
    if (!sn_parse_transcript(&transcript, "input", text, &options, &error)
        || !sn_join_transcript_text(&transcript, "input", &joined_text, &error)) {
        fuzz_check_error(&error);
        return;
    }
    for (size_t i = 0; i < transcript.segments.count; i++) {
        const sn_span segment_text = transcript.segments.items[i].text;
        require(segment_text.length > 0 && !memchr(segment_text.text, '\n', segment_text.length));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int format = SN_TRANSCRIPT_AUTO; format <= SN_TRANSCRIPT_JSON_LINES; format++)
        parse_as((sn_span){(const char *)data, size}, (sn_transcript_format)format);
    return 0;
}
