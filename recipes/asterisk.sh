#!/bin/bash
# asterisk.sh LANG [TRAIN OPTIONS]: a recognizer for en, es, fr, it or ru from Asterisk's telephone
# prompts (one speaker, 8 kHz), with the transcripts as shipped and no dictionary. Every tenth
# prompt is held out.
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"
language=${1:-}
[[ $language =~ ^(en|es|fr|it|ru)$ ]] || exit_with_error "LANG is '$language'; expected en, es, fr, it or ru"
create_work_directory "asterisk-$language"

# find_package_file PACKAGE PATTERN: prints the first matching file of a Debian package. A package
# that is not installed, or whose documentation was excluded, is unpacked in $work_directory.
find_package_file() {
    local file
    file=$(dpkg -L "$1" 2>/dev/null | grep -m1 "$2" || true)
    if [[ ! -e $file ]]; then
        if [[ ! -d $work_directory/$1 ]]; then
            (cd "$work_directory" && apt-get download "$1" >&2 && dpkg-deb -x "$1"_*.deb "$1") ||
                exit_with_error "cannot fetch Debian's package $1"
        fi
        file=$(find "$work_directory/$1" | grep -m1 "$2" || true)
    fi
    echo "$file"
}
package=asterisk-core-sounds-$language
transcripts=$(find_package_file "$package" "/core-sounds-$language\.txt")
sounds=$(find_package_file "$package-wav" "/sounds/${language}_[^/]*$")

# The lines are "name: text". Some name no recording; others only describe one, as "[a beep]".
printf 'id\tpath\tspeaker\ttext\n' | tee "$work_directory/train.tsv" >"$work_directory/test.tsv"
nonspeech_pattern='^ *([[(<].*[])>])? *$'
declare -A seen
prompt_count=0
while IFS=: read -r name text; do
    [[ -f $sounds/$name.wav && ! ${seen[$name]:-} && ! $text =~ $nonspeech_pattern ]] || continue
    seen[$name]=1
    ((++prompt_count % 10)) && subset=train || subset="test"
    printf '%s\t%s\tvoice\t%s\n' "$name" "$sounds/$name.wav" "$text" >>"$work_directory/$subset.tsv"
done < <(zcat -f "$transcripts" | tr '\t\r' '  ')
tail -qn +2 "$work_directory/train.tsv" "$work_directory/test.tsv" | cut -f4 >"$work_directory/all-prompts.text"

"$senone" train "$work_directory/train.tsv" --lang "$language" -o "$work_directory/model.senone" "${@:2}"
evaluate_model "Held-out prompts, with an LM of the training transcripts only (OOV words are errors):" \
    training-lm "$work_directory/test.tsv"
evaluate_model "Held-out prompts, with an LM of all the prompts' text (it includes the test text):" \
    all-prompts-lm "$work_directory/test.tsv" --text "$work_directory/all-prompts.text"
