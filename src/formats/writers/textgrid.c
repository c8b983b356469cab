/* Writes Praat's TextGrid format in its long form. An interval tier must cover the whole duration
 * with no gap, overlap or empty interval, and the points of a tier must have distinct times. */
#include "formats/writers/writers.h"

/* In Praat, a backslash starts a trigraph. */
static const sn_escape_table string_escapes = {['"'] = "\"\"", ['\\'] = "\\bs"};

/* A tier's item count precedes its items, so a first pass with a nullptr `stream` counts them. */
typedef struct {
    FILE *stream;
    uint32_t channel; /* of the words on this tier */
    double origin;    /* the transcript's start on the recording's clock, in seconds */
    size_t item_count;
    int64_t time; /* end of the last item, in milliseconds */
} tier_writer;

static void write_time(FILE *stream, const char *prefix, int64_t time)
{
    fputs(prefix, stream);
    sn_write_seconds(stream, time);
    fputs(" \n", stream);
}

static void extend_tier(tier_writer *tier, int64_t end, const char *label)
{
    if (end <= tier->time)
        return;
    tier->item_count++;
    if (tier->stream) {
        fprintf(tier->stream, "        intervals [%zu]:\n", tier->item_count);
        write_time(tier->stream, "            xmin = ", tier->time);
        write_time(tier->stream, "            xmax = ", end);
        fputs("            text = \"", tier->stream);
        sn_write_escaped_text(tier->stream, label, string_escapes);
        fputs("\" \n", tier->stream);
    }
    tier->time = end;
}

static void add_interval(tier_writer *tier, double start, double end, const char *label)
{
    extend_tier(tier, sn_round_to_milliseconds(tier->origin + start), "");
    extend_tier(tier, SN_MAX(sn_round_to_milliseconds(tier->origin + end), tier->time + 1), label);
}

static void write_word_tier(tier_writer *tier, const senone_transcript *transcript)
{
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        if (sn_get_word_channel(transcript, i) == tier->channel
            && word->kind != SENONE_WORD_UNSPOKEN)
            add_interval(tier, word->start, word->end,
                         word->kind == SENONE_WORD_UNWRITTEN ? "<unwritten>" : word->word);
    }
}

static void write_phone_tier(tier_writer *tier, const senone_transcript *transcript)
{
    for (size_t i = 0; i < transcript->word_count; i++)
        for (size_t k = 0; sn_get_word_channel(transcript, i) == tier->channel
                           && k < transcript->words[i].phone_count;
             k++) {
            const senone_phone *phone = &transcript->words[i].phones[k];
            add_interval(tier, phone->start, phone->end, phone->phone);
        }
}

/* Unaligned words have no duration, so each run of them is written as one point. */
static void write_unspoken_tier(tier_writer *tier, const senone_transcript *transcript)
{
    const senone_word *words = transcript->words;
    for (size_t i = 0; i < transcript->word_count; i++) {
        if (words[i].kind != SENONE_WORD_UNSPOKEN)
            continue;
        const bool is_run_start = i == 0 || words[i - 1].kind != SENONE_WORD_UNSPOKEN;
        if (is_run_start) {
            tier->time = SN_MAX(sn_round_to_milliseconds(tier->origin + words[i].start),
                                tier->time + (tier->item_count > 0));
            tier->item_count++;
        }
        if (!tier->stream)
            continue;
        if (is_run_start) {
            fprintf(tier->stream, "        points [%zu]:\n", tier->item_count);
            write_time(tier->stream, "            number = ", tier->time);
            fputs("            mark = \"", tier->stream);
        }
        sn_write_escaped_text(tier->stream, words[i].word, string_escapes);
        const bool has_next_word =
            i + 1 < transcript->word_count && words[i + 1].kind == SENONE_WORD_UNSPOKEN;
        fputs(has_next_word ? " " : "\" \n", tier->stream);
    }
}

typedef struct {
    const char *name;
    bool is_point_tier;
    void (*write_items)(tier_writer *, const senone_transcript *);
    uint32_t channel;
    tier_writer measured;
} tier_layout;

typedef SN_ARRAY(tier_layout) tier_layouts;

/* Returns false on allocation failure. An empty point tier is omitted. */
static bool add_tier(tier_layouts *layouts, const senone_transcript *transcript, tier_layout layout)
{
    layout.measured = (tier_writer){.channel = layout.channel, .origin = transcript->start};
    layout.write_items(&layout.measured, transcript);
    return (layout.is_point_tier && layout.measured.item_count == 0) || SN_PUSH(*layouts, layout);
}

static bool lay_out_tiers(tier_layouts *layouts, const senone_transcript *transcript)
{
    uint32_t channel = sn_find_next_channel(transcript, 0);
    do {
        const tier_layout words = {
            .name = "words", .write_items = write_word_tier, .channel = channel};
        const tier_layout phones = {
            .name = "phones", .write_items = write_phone_tier, .channel = channel};
        if (!add_tier(layouts, transcript, words) || !add_tier(layouts, transcript, phones))
            return false;
    } while ((channel = sn_find_next_channel(transcript, channel)));
    return add_tier(layouts, transcript,
                    (tier_layout){.name = "unspoken",
                                  .is_point_tier = true,
                                  .write_items = write_unspoken_tier});
}

static void write_tier(FILE *stream, const senone_transcript *transcript, const tier_layout *layout,
                       int64_t end)
{
    const bool is_point_tier = layout->is_point_tier;
    fprintf(stream, "        class = \"%s\" \n        name = \"",
            is_point_tier ? "TextTier" : "IntervalTier");
    if (layout->channel)
        fprintf(stream, "channel %u - ", layout->channel);
    fprintf(stream, "%s\" \n", layout->name);
    write_time(stream, "        xmin = 0 \n        xmax = ", end);
    fprintf(stream, "        %s: size = %zu \n", is_point_tier ? "points" : "intervals",
            layout->measured.item_count + (!is_point_tier && layout->measured.time < end));
    tier_writer tier = {.stream = stream, .channel = layout->channel, .origin = transcript->start};
    layout->write_items(&tier, transcript);
    if (!is_point_tier)
        extend_tier(&tier, end, "");
}

bool sn_write_textgrid(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    SN_AUTO_ARRAY tier_layouts layouts = {};
    if (!lay_out_tiers(&layouts, transcript))
        return false;
    int64_t end = SN_MAX(sn_round_to_milliseconds(transcript->start + transcript->duration), 1);
    for (size_t i = 0; i < layouts.count; i++)
        end = SN_MAX(end, layouts.items[i].measured.time);
    FILE *stream = writer->stream;
    fputs("File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n", stream);
    write_time(stream, "xmin = 0 \nxmax = ", end);
    fprintf(stream, "tiers? <exists> \nsize = %zu \nitem []: \n", layouts.count);
    for (size_t i = 0; i < layouts.count; i++) {
        fprintf(stream, "    item [%zu]:\n", i + 1);
        write_tier(stream, transcript, &layouts.items[i], end);
    }
    return true;
}
