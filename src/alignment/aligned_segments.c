#include "alignment/aligned_segments.h"

/* A matched region with fewer phones may be spurious. */
constexpr int MIN_RELIABLE_PHONES = 30;
/* A mismatch up to this size, such as a misread word, does not end a matched region. */
constexpr int MAX_MISMATCH_WORDS = 3;
constexpr int MAX_MISMATCH_FRAMES = 150;

bool sn_add_untranscribed_segment(sn_aligned_segments *segments, uint32_t next_word, uint32_t start,
                                  uint32_t end)
{
    if (segments->count == 0 || !sn_is_untranscribed(&segments->items[segments->count - 1]))
        return SN_PUSH(*segments, (sn_aligned_segment){next_word, start, end, SN_SILENCE, 0});
    segments->items[segments->count - 1].end = end;
    return true;
}

bool sn_is_fully_aligned(const sn_aligned_segments *segments, size_t word_count)
{
    size_t aligned_word_count = 0;
    for (size_t i = 0; i < segments->count; i++) {
        if (sn_is_untranscribed(&segments->items[i])
            || segments->items[i].word_index > aligned_word_count)
            return false;
        aligned_word_count = (size_t)segments->items[i].word_index + 1;
    }
    return aligned_word_count == word_count;
}

/* Consecutive phones that follow the transcript, and any untranscribed speech between them. */
typedef struct {
    size_t end, phone_count, word_count;
} matched_region;

static matched_region find_matched_region(const sn_aligned_segment *segments, size_t first,
                                          size_t segment_count)
{
    matched_region region = {first + 1, 1, 1};
    for (size_t i = first + 1; i < segment_count; i++) {
        if (sn_is_untranscribed(&segments[i]))
            continue;
        const sn_aligned_segment *last = &segments[region.end - 1];
        const uint32_t word_advance = segments[i].word_index - last->word_index;
        const bool is_interrupted =
            i > region.end && segments[i].start - last->end > MAX_MISMATCH_FRAMES;
        if (word_advance > (is_interrupted ? 1 : 1 + MAX_MISMATCH_WORDS))
            break;
        region =
            (matched_region){i + 1, region.phone_count + 1, region.word_count + (word_advance > 0)};
    }
    return region;
}

void sn_remove_spurious_matches(sn_aligned_segments *segments, size_t word_count)
{
    sn_aligned_segment *items = segments->items;
    const size_t segment_count = segments->count;
    uint32_t next_word = 0;
    segments->count = 0;
    for (size_t first = 0, end; first < segment_count; first = end) {
        const size_t kept_count = segments->count;
        bool is_reliable = false;
        end = first + 1;
        if (!sn_is_untranscribed(&items[first])) {
            const matched_region region = find_matched_region(items, first, segment_count);
            end = region.end;
            const bool has_adjacent_untranscribed =
                (kept_count > 0 && sn_is_untranscribed(&items[kept_count - 1]))
                || (end < segment_count && sn_is_untranscribed(&items[end]))
                || end - first > region.phone_count;
            is_reliable = region.phone_count >= MIN_RELIABLE_PHONES
                          || 3 * region.word_count >= word_count || !has_adjacent_untranscribed;
        }
        if (is_reliable) {
            next_word = items[end - 1].word_index + 1;
            memmove(items + kept_count, items + first, (end - first) * sizeof *items);
            segments->count += end - first;
        } else { /* the array only shrinks, so this cannot fail */
            (void)sn_add_untranscribed_segment(segments, next_word, items[first].start,
                                               items[end - 1].end);
        }
    }
}
