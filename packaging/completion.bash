# Bash completion for senone. Commands and options are read from its own --help; when there is no
# candidate, Bash completes file names.
_senone() {
    local senone=${1/#\~/$HOME} word=$2 previous=$3 help candidates
    if ((COMP_CWORD == 1)); then
        candidates="--help --version $("$senone" --help | awk '/^  [a-z]/ { print $1 }')"
    else
        help=$("$senone" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
        if [[ $word == -* ]]; then
            candidates=$(sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
        elif [[ $previous == "${COMP_WORDS[1]}" ]]; then
            candidates=$(awk '/^Options:/ { exit } $1 == "senone" && $3 ~ /^[a-z]+$/ { print $3 }' <<<"$help")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$word")
}
complete -o default -F _senone senone
