/* The input of a network: log mel energies, recovered from mean-normalized cepstra. Going through
 * cepstra lets a network share the front end, and smooths away the harmonics of the pitch. */
#ifndef SN_TRAINING_NEURAL_FILTERBANK_H
#define SN_TRAINING_NEURAL_FILTERBANK_H

#include "acoustic/acoustic_model.h"
#include "base/random.h"

/* The factor on natural log energies that gives them about unit variance. */
constexpr float SN_BAND_SCALE = 0.3f;

/* Sets `config` to the features of a network for audio at `sample_rate`, with a prior mean of 0. */
void sn_filterbank_init_config(sn_feature_config *config, uint32_t sample_rate);
/* Writes matrix[cepstrum][band], which maps cepstra to natural log energies with every frequency
 * multiplied by `warp_factor` (VTLP). */
void sn_filterbank_compute_matrix(const sn_mfcc_config *config, double warp_factor,
                                  float matrix[SN_MAX_CEPSTRA][SN_FEATURE_STRIDE]);
/* Distorts `frame_count` frames of mean-normalized natural log energies at random: reverberation,
 * noise, gain, channel tilt, and SpecAugment's masks in frequency and time. */
void sn_filterbank_augment(float (*frames)[SN_FEATURE_STRIDE], size_t frame_count,
                           sn_random *random);

#endif
