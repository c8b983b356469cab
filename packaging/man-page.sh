#!/bin/bash
# man-page.sh PROGRAM OUTPUT: writes the manual from the program's own --help.
set -euo pipefail
senone=$1

# print_section COMMAND: converts its help (a summary, then Usage, Options and Example) to roff.
print_section() {
    printf '.SH %s\n' "${1^^}"
    "$senone" "$1" --help | sed -E '
        s/\\/\\e/g
        /^$/d
        /^(Usage|Example):$/ { s/:$//; s/.*/.SS &\n.nf/; b }
        /^Options:$/ { s/.*/.fi\n.SS Options/; b }
        /^ +-/ { s/^ +((-., )?--[^ ]+)( [A-Z_]+ )? */.TP\n\\fB\1\\fI\3\\fR\n\\\&/; s/-/\\-/g; b }
        s/^ *//; s/-/\\-/g; s/'\''/\\(aq/g; s/^/\\\&/'
    echo .fi
}

{
    cat <<END
.TH SENONE 1 "" "$("$senone" --version)"
.SH NAME
senone \\- transcribe, align and score speech, and train recognizers
.SH SYNOPSIS
.B senone
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
Results go to standard output and messages to standard error. A file named \\- is standard input.
END
    for command in $("$senone" --help | awk '/^  [a-z]/ { print $1 }'); do
        print_section "$command"
    done
    cat <<'END'
.SH ENVIRONMENT
.TP
.B SENONE_MODEL
The model to use when \-m is not given, instead of the bundled English one.
.TP
.B SENONE_CPU
.BR baseline ", " avx2 " or " avx512 :
the SIMD level to use, instead of the highest that the CPU supports.
.SH EXIT STATUS
0 on success, 1 when any input failed (the others are still processed), 2 for a usage error.
.SH SEE ALSO
The pages in share/doc/senone, under the prefix where Senone is installed.
END
} >"$2.part"
mv "$2.part" "$2"
