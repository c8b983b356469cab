#!/bin/bash
# an4.sh [DIRECTORY] [TRAIN OPTIONS]: CMU's AN4 (spoken letters and numbers) with its own dictionary and
# language model. DIRECTORY holds etc/ and wav/.
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"
an4=${1:-$data_directory/data/an4}
[[ -f $an4/etc/an4_train.fileids ]] || exit_with_error "no AN4 in $an4: name the directory that holds its etc/ and wav/"
create_work_directory an4

"$senone" train "$an4/etc/an4_train.fileids" --dict "$an4/etc/an4.dic" --lm "$an4/etc/an4.lm" \
    -o "$work_directory/model.senone" "${@:2}"
evaluate_model "The test set, adapted to each speaker:" adapted "$an4/etc/an4_test.fileids"
evaluate_model "The test set, in one pass (--fast):" fast "$an4/etc/an4_test.fileids" --fast
