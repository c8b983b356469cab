# shellcheck shell=bash disable=SC2034
# Shared setup of the recipes. Each writes its models and transcripts to build/recipes/.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
senone=${SENONE:-$root/build/senone}
data_directory=${SENONE_DATA:-$root/../shared}

exit_with_error() {
    echo "$0: $*" >&2
    exit 1
}

# create_work_directory NAME: sets $work_directory.
create_work_directory() {
    [[ -x $senone ]] || exit_with_error "no program at $senone (\`./run --version\` builds it)"
    work_directory=$root/build/recipes/$1
    mkdir -p "$work_directory"
}

# evaluate_model TITLE NAME CORPUS [TRANSCRIBE OPTIONS]: transcribes to NAME.txt and scores it.
evaluate_model() {
    printf '\n%s\n' "$1"
    "$senone" transcribe -q "$3" -m "$work_directory/model.senone" -o "$work_directory/$2.txt" "${@:4}"
    "$senone" score "$3" "$work_directory/$2.txt"
}
