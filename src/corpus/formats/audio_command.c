#include "corpus/formats/audio_command.h"

#include "corpus/audio_probe.h"
#include "corpus/formats/columns.h"
#include "corpus/path_resolution.h"
#include "formats/fields.h"

constexpr size_t MAX_STAGE_WORDS = 64;

typedef struct {
    const char *words[MAX_STAGE_WORDS + 1]; /* of the current pipeline stage; nullptr-terminated */
    const char *const *next_word;
    const char *input;      /* the current stage's input file; "-" or nullptr for standard input */
    uint32_t input_rate;    /* the sample rate that the command declares for its file, or 0 */
    bool is_raw;            /* the file is headerless 16-bit PCM */
    sn_audio_source *audio; /* the selection so far */
    senone_error *error;
} command_parser;

bool sn_audio_source_select_range(sn_audio_source *audio, double start, double end,
                                  senone_error *error)
{
    if (end > 0 && (audio->end == 0 || audio->start + end < audio->end))
        audio->end = audio->start + end;
    audio->start += start;
    char start_text[SN_NUMBER_SIZE], end_text[SN_NUMBER_SIZE];
    return audio->end == 0 || audio->end > audio->start
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "the range from %s s to %s s of the audio file is empty",
                      sn_format_number(start_text, audio->start, 3),
                      sn_format_number(end_text, audio->end, 3));
}

bool sn_audio_source_select_channel(sn_audio_source *audio, uint32_t channel, senone_error *error)
{
    if (audio->channel && channel > 1)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "channel %u is selected from audio that has one channel", channel);
    audio->channel = audio->channel ? audio->channel : channel;
    return true;
}

static bool reject_word(command_parser *parser, const char *word)
{
    return sn_fail(parser->error, SENONE_ERROR_FORMAT, "\"%.80s\" is not supported", word);
}

/* Returns true if `word` is in the space-separated `list`. Options are case-sensitive. */
static bool is_listed(const char *word, const char *list)
{
    for (sn_span remaining = sn_span_from_string(list), item; sn_read_field(&remaining, &item);)
        if (sn_span_equals(item, word))
            return true;
    return false;
}

/* Returns the next word of the stage, or "" at its end. */
static const char *consume_word(command_parser *parser)
{
    return *parser->next_word ? *parser->next_word++ : "";
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static bool set_input(command_parser *parser, const char *word)
{
    if (parser->input)
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "the second file \"%.80s\" is not supported", word);
    parser->input = is_listed(word, "pipe: pipe:0 /dev/stdin") ? "-" : word;
    return true;
}

static bool parse_time(command_parser *parser, const char *word, double *seconds)
{
    return sn_parse_timestamp(sn_span_from_string(word), seconds) || reject_word(parser, word);
}

static bool parse_rate(command_parser *parser, const char *word)
{
    const size_t length = strlen(word);
    const bool is_in_kilohertz = length > 0 && word[length - 1] == 'k';
    double rate;
    if (!sn_parse_number((sn_span){word, length - is_in_kilohertz}, &rate) || rate < 1
        || rate > 1e6)
        return reject_word(parser, word);
    parser->input_rate = (uint32_t)(is_in_kilohertz ? 1000 * rate + 0.5 : rate);
    return true;
}

/* Selects the channel that `word` numbers; `numbers` lists the number of each channel in order. */
static bool select_channel(command_parser *parser, const char *word, const char *numbers)
{
    const uint32_t channel = sn_find_in_word_list(numbers, sn_span_from_string(word));
    return channel ? sn_audio_source_select_channel(parser->audio, channel, parser->error)
                   : reject_word(parser, word);
}

static bool parse_cat(command_parser *parser)
{
    for (const char *word; *(word = consume_word(parser));)
        if (is_option(word) ? !reject_word(parser, word) : !set_input(parser, word))
            return false;
    return true;
}

static bool parse_flac(command_parser *parser)
{
    for (const char *word; *(word = consume_word(parser));) {
        if (!is_option(word)) {
            if (!set_input(parser, word))
                return false;
        } else if (strcmp(word, "-o") == 0 ? strcmp(consume_word(parser), "-") != 0
                                           : word[1 + strspn(word + 1, "cdsfF")] != '\0'
                                                 && !is_listed(word, "--decode --stdout --silent "
                                                                     "--totally-silent --force")) {
            return reject_word(parser, word);
        }
    }
    return true;
}

/* Parses sph2pipe's "START:END", in seconds; either may be omitted. */
static bool parse_sph2pipe_range(command_parser *parser, const char *word)
{
    const char *colon = strchr(word, ':');
    double start = 0, end = 0;
    if (!colon
        || (colon > word && !sn_parse_timestamp((sn_span){word, (size_t)(colon - word)}, &start)))
        return reject_word(parser, word);
    return (!colon[1] || parse_time(parser, colon + 1, &end))
           && sn_audio_source_select_range(parser->audio, start, end, parser->error);
}

static bool parse_sph2pipe(command_parser *parser)
{
    bool ok = true;
    for (const char *word; ok && *(word = consume_word(parser));) {
        if (!is_option(word)) {
            ok = set_input(parser, word);
        } else if (strchr("fct", word[1])) {
            const char *value = word[2] ? word + 2 : consume_word(parser);
            ok = word[1] == 'f'
                 || (word[1] == 'c' ? select_channel(parser, value, "1 2")
                                    : parse_sph2pipe_range(parser, value));
        } else {
            ok = is_listed(word, "-p -u -a") || reject_word(parser, word);
        }
    }
    return ok;
}

static bool has_sox_argument(const command_parser *parser)
{
    return *parser->next_word && strchr("-+=.0123456789", (*parser->next_word)[0]);
}

/* Parses `trim START [LENGTH | =END]`. */
static bool parse_sox_trim(command_parser *parser)
{
    const char *start_word = consume_word(parser),
               *end_word = has_sox_argument(parser) ? consume_word(parser) : "";
    double start, end = 0;
    if (!parse_time(parser, start_word + (start_word[0] == '='), &start)
        || (end_word[0] && !parse_time(parser, end_word + (end_word[0] == '='), &end)))
        return false;
    if (end_word[0] && end == 0)
        return reject_word(parser, end_word);
    end += end_word[0] && end_word[0] != '=' ? start : 0;
    return sn_audio_source_select_range(parser->audio, start, end, parser->error);
}

/* Changes of level or sample rate are accepted and not applied: CMN removes a gain, and audio is
 * resampled to the model's rate in any case. */
static bool parse_sox_effects(command_parser *parser)
{
    bool ok = true;
    for (const char *word; ok && *(word = consume_word(parser));) {
        if (strcmp(word, "trim") == 0) {
            ok = parse_sox_trim(parser);
        } else if (strcmp(word, "remix") == 0) {
            word = consume_word(parser);
            ok = is_listed(word, "- 1,2 1-2")
                 || select_channel(parser, word, "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16");
        } else if ((ok = is_listed(word, "rate channels dither gain vol norm")
                         || reject_word(parser, word))) {
            while (has_sox_argument(parser))
                consume_word(parser);
        }
    }
    return ok;
}

/* Applies a format option of sox that precedes the input file. Sets `is_nonstandard` if the option
 * describes anything but 16-bit signed little-endian mono samples. */
static bool parse_sox_input_option(command_parser *parser, char option, const char *value,
                                   bool *is_nonstandard)
{
    parser->is_raw |= option == 't' && is_listed(value, "raw .raw s16 sw");
    *is_nonstandard |= (option == 'c' && strcmp(value, "1") != 0)
                       || (option == 'b' && strcmp(value, "16") != 0)
                       || (option == 'e' && strncmp(value, "si", 2) != 0);
    return option != 'r' || parse_rate(parser, value);
}

static bool parse_sox(command_parser *parser)
{
    bool is_nonstandard = false;
    for (const char *word; *(word = consume_word(parser));) {
        const bool is_long_option = strncmp(word, "--", 2) == 0;
        const bool has_attached_value =
            is_long_option ? strchr(word, '=') != nullptr : is_option(word) && word[2] != '\0';
        const char *name = word + 1 + is_long_option;
        if (parser->input && is_listed(word, "- -p /dev/stdout")) {
            parser->is_raw |= sn_path_has_suffix(parser->input, ".raw");
            return parser->is_raw && is_nonstandard
                       ? sn_fail(parser->error, SENONE_ERROR_FORMAT,
                                 "raw audio must be 16-bit signed little-endian mono")
                       : parse_sox_effects(parser);
        }
        if (!is_option(word)) {
            if (!set_input(parser, word))
                return false;
        } else if (is_long_option
                       ? sn_find_in_word_list("type rate channels bits encoding vol volume",
                                              (sn_span){name, strcspn(name, "=")})
                       : strchr("trcbev", name[0]) != nullptr) {
            const char *value = !has_attached_value ? consume_word(parser)
                                : is_long_option    ? strchr(word, '=') + 1
                                                    : word + 2;
            if (!parser->input && !parser->audio->path
                && !parse_sox_input_option(parser, name[0], value, &is_nonstandard))
                return false;
        } else if (!is_listed(word, "-q -G -D -R -L -s -2 -V -V0 -V1 -V2 -V3 --no-dither --norm "
                                    "--guard --ignore-length --no-show-progress")) {
            return reject_word(parser, word);
        }
    }
    return sn_fail(parser->error, SENONE_ERROR_FORMAT, "sox does not write to standard output");
}

/* The values of ffmpeg's -ss, -to and -t for one file; 0 if absent. */
typedef struct {
    double start, end, duration;
} ffmpeg_range;

static bool apply_ffmpeg_range(command_parser *parser, ffmpeg_range *range)
{
    const ffmpeg_range options = *range;
    *range = (ffmpeg_range){};
    return sn_audio_source_select_range(
        parser->audio, options.start,
        options.duration > 0 ? options.start + options.duration : options.end, parser->error);
}

static bool parse_ffmpeg_filter(command_parser *parser, const char *filter)
{
    const char *assignment = strstr(filter, "|c0=");
    if (!assignment
        || !sn_find_in_word_list("pan=mono pan=1c",
                                 (sn_span){filter, (size_t)(assignment - filter)}))
        return reject_word(parser, filter);
    const char *channel = assignment + strlen("|c0=");
    return select_channel(parser, channel, channel[0] == 'F' ? "fl fr" : "c0 c1 c2 c3 c4 c5 c6 c7");
}

static bool parse_ffmpeg_option(command_parser *parser, const char *option, ffmpeg_range *range)
{
    const char *value = consume_word(parser);
    const bool describes_file = !parser->input && !parser->audio->path;
    if (strcmp(option, "-i") == 0)
        return set_input(parser, value) && apply_ffmpeg_range(parser, range);
    if (is_listed(option, "-ss -to -t"))
        return parse_time(parser, value,
                          option[1] == 's' ? &range->start
                          : option[2]      ? &range->end
                                           : &range->duration);
    if (strcmp(option, "-map_channel") == 0)
        return select_channel(parser, value, "0.0.0 0.0.1 0.0.2 0.0.3 0.0.4 0.0.5 0.0.6 0.0.7");
    if (is_listed(option, "-af -filter:a"))
        return parse_ffmpeg_filter(parser, value);
    if (strcmp(option, "-map") == 0)
        return is_listed(value, "0:a 0:a:0") || reject_word(parser, value);
    if (describes_file && strcmp(option, "-ar") == 0)
        return parse_rate(parser, value);
    if (describes_file && strcmp(option, "-ac") == 0)
        return strcmp(value, "1") == 0 || reject_word(parser, option);
    if (describes_file && strcmp(option, "-f") == 0)
        return (parser->is_raw = strcmp(value, "s16le") == 0)
               || is_listed(value, "wav flac mp3 ogg mp4") || reject_word(parser, value);
    return is_listed(option, "-f -ar -ac -acodec -c:a -codec:a -ab -b:a -sample_fmt -v -loglevel "
                             "-threads -map_metadata -fflags -flags")
           || reject_word(parser, option);
}

static bool parse_ffmpeg(command_parser *parser)
{
    ffmpeg_range range = {};
    bool ok = true;
    for (const char *word; ok && *(word = consume_word(parser));)
        if (!is_listed(word, "- pipe: pipe:1 /dev/stdout -y -nostdin -nostats -hide_banner -vn -sn "
                             "-dn -bitexact"))
            ok = parse_ffmpeg_option(parser, word, &range);
    return ok && apply_ffmpeg_range(parser, &range);
}

/* Splits the stage at the start of `*command` into `parser->words`, removing shell quoting in
 * place, and advances `*command` to the next stage. Fails on expansions and operators. */
static bool split_stage(command_parser *parser, char **command)
{
    char *input = *command, terminator = ' ';
    size_t word_count = 0;
    while (terminator != '|' && terminator != '\0') {
        input += strspn(input, " \t");
        static const char discarded_errors[] = "2>/dev/null";
        if (strncmp(input, discarded_errors, sizeof discarded_errors - 1) == 0)
            input += sizeof discarded_errors - 1;
        char *word = input, *output = input, quote = '\0';
        for (; *input && (quote || !strchr(" \t|", *input)); input++) {
            if (*input == quote || (!quote && strchr("'\"", *input)))
                quote = quote ? '\0' : *input;
            else if (quote != '\'' && strchr(quote ? "$`" : "$`;&<>()*?", *input))
                return reject_word(parser, (char[]){*input, '\0'});
            else if (!quote && *input == '\\' && input[1])
                *output++ = *++input;
            else
                *output++ = *input;
        }
        terminator = *input;
        input += terminator != '\0';
        *output = '\0';
        if (quote || word_count == MAX_STAGE_WORDS)
            return reject_word(parser, word);
        if (output > word)
            parser->words[word_count++] = word;
    }
    parser->words[word_count] = nullptr;
    parser->next_word = parser->words;
    *command = input + strspn(input, " \t");
    return true;
}

static bool parse_stage(command_parser *parser)
{
    static const struct {
        const char *name;
        bool (*parse)(command_parser *parser);
    } programs[] = {{"cat", parse_cat},
                    {"ffmpeg", parse_ffmpeg},
                    {"flac", parse_flac},
                    {"sox", parse_sox},
                    {"sph2pipe", parse_sph2pipe}};
    const char *program = sn_path_get_basename(consume_word(parser));
    size_t index = 0;
    while (index < SN_COUNT(programs) && strcmp(program, programs[index].name) != 0)
        index++;
    parser->input = nullptr;
    if (index == SN_COUNT(programs) ? !reject_word(parser, program)
                                    : !programs[index].parse(parser))
        return false;
    const bool reads_file = parser->input && strcmp(parser->input, "-") != 0;
    if (reads_file == (parser->audio->path != nullptr))
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "the first command, and no other, must name a file");
    parser->audio->path = reads_file ? parser->input : parser->audio->path;
    return true;
}

static const char *resolve_path(sn_corpus_reader *reader, const char *manifest_path, sn_span name)
{
    /* A recipe runs two levels above data/train or data/manifests. */
    static const char *const search_directories[] = {"", "../../", "../", nullptr};
    const char *literal_path =
        sn_corpus_reader_format_string(reader, "%.*s", (int)name.length, name.text);
    return sn_path_is_audio(literal_path) && sn_path_is_file(literal_path)
               ? literal_path
               : sn_path_resolve_audio(reader, sn_path_get_directory(reader, manifest_path),
                                       search_directories, name);
}

/* Applies the sample rate that the command declares for its file. */
static bool apply_input_rate(sn_corpus_reader *reader, const command_parser *parser)
{
    if (parser->is_raw)
        return (parser->audio->raw_rate = parser->input_rate)
               || sn_fail(parser->error, SENONE_ERROR_FORMAT, "raw audio needs a sample rate");
    const uint32_t file_rate =
        parser->input_rate ? sn_probe_sample_rate(reader, parser->audio->path) : 0;
    return !file_rate || file_rate == parser->input_rate
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "overriding the file's %u Hz with %u Hz is not supported", file_rate,
                      parser->input_rate);
}

bool sn_resolve_recipe_audio(sn_corpus_reader *reader, const char *manifest_path, sn_span source,
                             bool is_command, sn_audio_source *audio, senone_error *error)
{
    *audio = (sn_audio_source){};
    if (!is_command) {
        audio->path = resolve_path(reader, manifest_path, source);
        return true;
    }
    senone_error cause;
    command_parser parser = {.audio = audio, .error = &cause};
    char *command = sn_arena_copy_string(&reader->scratch, source.text, source.length);
    if (!command)
        return sn_fail_memory(error);
    bool ok;
    do
        ok = split_stage(&parser, &command) && parse_stage(&parser);
    while (ok && *command);
    if (ok)
        audio->path = resolve_path(reader, manifest_path, sn_span_from_string(audio->path));
    return (ok && apply_input_rate(reader, &parser))
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "commands are never executed, and this one does more than select audio (%s); "
                      "run it and give the path of its output",
                      cause.message);
}
