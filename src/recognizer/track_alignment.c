#include "recognizer/track_alignment.h"

#include "audio/downmix.h"

/* The confidence that a change of track must gain. A turn of one word takes two changes. */
constexpr double TRACK_CHANGE_PENALTY = 0.3;

double sn_score_alignment(const senone_word *words, size_t word_count)
{
    double score = 0;
    for (size_t i = 0; i < word_count; i++)
        score += words[i].kind == SENONE_WORD_SPOKEN ? words[i].confidence : 0;
    return score;
}

static const senone_word *read_token(const sn_track_alignment *track, size_t *word_index)
{
    while (track->words[*word_index].kind == SENONE_WORD_UNWRITTEN)
        ++*word_index;
    assert(*word_index < track->word_count);
    return &track->words[(*word_index)++];
}

/* Finds the best track of each token by the Viterbi algorithm. `backpointers` is [token][track]. */
static void choose_tracks(const sn_track_alignment *tracks, uint32_t track_count,
                          size_t token_count, uint8_t *backpointers, uint8_t *path)
{
    double scores[SN_MAX_CHANNELS] = {};
    size_t word_indices[SN_MAX_CHANNELS] = {};
    uint32_t best = 0;
    for (size_t token = 0; token < token_count; token++) {
        const double change_score = scores[best] - TRACK_CHANGE_PENALTY;
        const uint32_t previous_best = best;
        best = 0;
        for (uint32_t i = 0; i < track_count; i++) {
            backpointers[token * track_count + i] =
                (uint8_t)(scores[i] >= change_score ? i : previous_best);
            scores[i] = SN_MAX(scores[i], change_score)
                        + sn_score_alignment(read_token(&tracks[i], &word_indices[i]), 1);
            best = scores[i] > scores[best] ? i : best;
        }
    }
    for (size_t token = token_count; token-- > 0;) {
        path[token] = (uint8_t)best;
        best = backpointers[token * track_count + best];
    }
}

bool sn_merge_track_alignments(const sn_track_alignment *tracks, uint32_t track_count,
                               sn_merged_alignment *merged)
{
    assert(track_count > 0 && track_count <= SN_MAX_CHANNELS);
    size_t token_count = 0;
    for (size_t i = 0; i < tracks[0].word_count; i++)
        token_count += tracks[0].words[i].kind != SENONE_WORD_UNWRITTEN;
    SN_AUTO_ARENA sn_arena arena = {};
    uint8_t *path = SN_NEW(&arena, uint8_t, (token_count + 1) * (track_count + 1));
    if (!path)
        return false;
    choose_tracks(tracks, track_count, token_count, path + token_count, path);
    uint64_t used_mask = UINT64_C(1) << path[0];
    for (size_t token = 0; token < token_count; token++)
        used_mask |= UINT64_C(1) << path[token];

    merged->words.count = merged->word_channels.count = 0;
    size_t word_indices[SN_MAX_CHANNELS] = {};
    for (size_t token = 0; token <= token_count; token++)
        for (uint32_t i = 0; i < track_count; i++)
            for (bool is_token = false;
                 used_mask >> i & 1 && !is_token && word_indices[i] < tracks[i].word_count;) {
                const senone_word word = tracks[i].words[word_indices[i]++];
                is_token = word.kind != SENONE_WORD_UNWRITTEN;
                if ((!is_token || path[token] == i)
                    && (!SN_PUSH(merged->words, word)
                        || !SN_PUSH(merged->word_channels, tracks[i].channel)))
                    return false;
            }
    const bool has_one_track = used_mask == UINT64_C(1) << path[0];
    merged->alignment = (sn_track_alignment){
        .words = merged->words.items,
        .word_count = merged->words.count,
        .channel = has_one_track ? tracks[path[0]].channel : 0,
        .word_channels = has_one_track ? nullptr : merged->word_channels.items};
    return true;
}
