/* Frame-level voice activity detection (VAD).
 *
 * A band's noise floor is the level sustained for 0.5 s, so it includes stationary noise of any
 * level from that noise's onset. Speech is sound above the noise floor with a broadband,
 * nonstationary spectrum. */
#ifndef SN_FRONTEND_VAD_H
#define SN_FRONTEND_VAD_H

#include "frontend/mfcc.h"

enum {
    SN_VAD_POINTS = 24, /* size of the spectrum reconstructed from the cepstra */
    SN_VAD_BANDS = 8,
    SN_VAD_DELAY = 50,      /* frames of look-ahead for a final decision */
    SN_TONE_LOOK_AHEAD = 4, /* minimum look-ahead, in frames, to distinguish a beep from speech */
    SN_VAD_RING_SIZE = 64
};

typedef struct {
    float log_energy;
    bool is_above_noise;   /* exceeds the noise floor */
    bool is_nonstationary; /* exceeds the noise floor and is not part of a tone */
} sn_vad_decision;

/* One bit per recent frame, set if it was nonstationary. Zero-initialize before use. */
typedef struct {
    uint32_t decision_bits;
} sn_vad_history;

/* Records `decision`, and returns whether the recent decisions indicate speech. */
[[nodiscard]] bool sn_vad_history_push(sn_vad_history *history, sn_vad_decision decision);

typedef struct {
    float power[SN_VAD_POINTS], total;
    float level[SN_VAD_BANDS];     /* smoothed log energy */
    float min_level[SN_VAD_BANDS]; /* minimum `level` over the last SN_VAD_DELAY frames */
    float log_energy;
    bool is_tonal;
} sn_vad_frame;

typedef struct {
    uint32_t cepstrum_count;
    float inverse_dct[SN_MAX_CEPSTRA][SN_VAD_POINTS];
    size_t frame_count; /* frames pushed */
    sn_vad_frame ring[SN_VAD_RING_SIZE];
} sn_vad;

/* Initializes `vad` for frames extracted with `config`. It needs no release. */
void sn_vad_init(sn_vad *vad, const sn_mfcc_config *config);
/* Consumes the next frame of cepstra, before CMN. */
void sn_vad_push(sn_vad *vad, const float *cepstra);
/* Classifies `frame_index`, one of the last SN_VAD_DELAY frames pushed. Later frames can only raise
 * its noise floor, and have no effect after SN_VAD_DELAY frames. */
sn_vad_decision sn_vad_classify_frame(const sn_vad *vad, size_t frame_index);

/* Returns whether the loud frames of `cepstra` differ only in level and by random fluctuation, as
 * those of amplitude-modulated noise do. The spectral shape of speech, even whispered, changes. */
bool sn_has_constant_spectral_shape(const sn_mfcc_config *config, const float *cepstra,
                                    size_t frame_count);

#endif
