#!/bin/bash
# mini-librispeech.sh [TRAIN DEV ARPA] [TRAIN OPTIONS]: five hours of audiobooks with CMUdict. TRAIN
# and DEV are Mini LibriSpeech's train-clean-5 and dev-clean-2 (OpenSLR 31); ARPA may be gzip or xz.
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"
train=${1:-$data_directory/data/librispeech/train-5h}
dev=${2:-$data_directory/data/librispeech/dev}
lm=${3:-$data_directory/data/lm/trigram.arpa.xz}
dictionary=/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict
for input in "$train" "$dev" "$lm"; do
    [[ -e $input ]] || exit_with_error "no $input: name a training set, a test set and an ARPA file"
done
[[ -f $dictionary ]] || exit_with_error "no CMUdict: install Debian's pocketsphinx-en-us"
create_work_directory mini-librispeech

xz -dcf "$lm" >"$work_directory/lm.arpa"
"$senone" train "$train" --dict "$dictionary" --lm "$work_directory/lm.arpa" -o "$work_directory/model.senone" "${@:4}"
evaluate_model "The development set, adapted to each speaker:" adapted "$dev"
evaluate_model "The development set, in one pass (--fast):" fast "$dev" --fast
