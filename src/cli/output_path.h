/* The rules for output paths that all commands share. */
#ifndef CLI_OUTPUT_PATH_H
#define CLI_OUTPUT_PATH_H

#include "cli.h"

#include <senone/formats.h>

/* Exits with a usage error if writing `path` would replace a recording or, without --overwrite, a
 * user's transcript or the first match of a wildcard. `next_argument` follows `path` on the command
 * line, and may be nullptr. */
void cli_check_output_replaceable(const cli_invocation *invocation, const char *path,
                                  const char *next_argument);

/* Returns true if the extension of `path`, before any .gz or .xz, is among `extensions`, a list
 * such as ".html .htm". `path` may be nullptr. */
bool cli_path_has_extension(const char *path, const char *extensions);
/* Exits with a usage error if the extension of `path`, before any .gz or .xz, names a known file
 * format but is not among `extensions`: a list such as ".arpa .lm .gz .xz", whose first
 * entry is suggested as the remedy. `path` may be nullptr or a directory. */
void cli_check_output_extension(const cli_invocation *invocation, const char *path,
                                const char *extensions);

/* Calls cli_check_output_extension for the `path` of a model file. */
void cli_check_model_extension(const cli_invocation *invocation, const char *path);

/* Returns the transcript format that `format_name` selects or, if that is nullptr, the extension of
 * `path` or else `default_format`. Exits with a usage error if the name is unknown or the extension
 * names another format. */
senone_format cli_resolve_transcript_format(const cli_invocation *invocation, const char *path,
                                            const char *format_name, senone_format default_format);

/* Writes `transcript` to `sink`, which was opened for `path`. In a directory, a failure affects
 * only that recording: it is reported, sets `*any_failed` and returns true. */
[[nodiscard]] bool cli_write_batch_transcript(cli_invocation *invocation, senone_sink *sink,
                                              const char *path, const senone_transcript *transcript,
                                              bool *any_failed, senone_error *error);

#endif
