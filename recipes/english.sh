#!/usr/bin/env bash
# Trains the bundled English model.
#   recipes/english.sh TEXT MODEL LIBRISPEECH_DIRECTORY...
# TEXT has one sentence per line for the language model, and may be compressed with xz or gzip. Any
# LibriSpeech directories are accepted, up to the whole corpus. CMUdict comes from Debian's
# pocketsphinx-en-us unless $CMUDICT names it; G2P predicts the pronunciations of OOV words.
set -euo pipefail
(($# >= 3)) || { sed -n '2,6s/^# //p' "$0" >&2; exit 2; }
text=$1 model=$2
shift 2
senone=${SENONE:-$(dirname "$0")/../build/senone}
dictionary=${CMUDICT:-/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict}
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

# The limits keep the model under 40 MB with 17 hours of speech; more speech gives more Gaussians.
# The weights were tuned on held-out speakers, with the finished model.
xz -dcf "$text" >"$work_directory/text"
"$senone" lm train "$work_directory/text" --max-words 60000 --max-ngrams 520000 -o "$work_directory/lm.arpa"
"$senone" lm train "$work_directory/text" --max-words 30000 --prune 1e-6 --routes 'c: c1 c2 | k1 k2 k3; w:' \
  -o "$work_directory/lm.factored"
"$senone" train "$@" --dict "$dictionary" --trim-dict --lm "$work_directory/lm.arpa" \
  --rescore "$work_directory/lm.factored" --robust --lm-weight 16.5 --word-penalty 0.25 -o "$model"
