/* The program maps its model, which starts faster than reading it. Overwriting a mapped file in
 * place can cause a fault or an endless loop, and this module turns both into an error message. */
#ifndef CLI_MAPPED_MODEL_H
#define CLI_MAPPED_MODEL_H

#include <senone/model.h>

/* Like senone_model_open, but may set `map_file`. Until cli_close_model, the process exits with one
 * line of error if a mapped file is modified. Call senone_model_check_file before writing each
 * result. Only one model may be open at a time. */
[[nodiscard]] senone_model *cli_open_model(const char *path, senone_model_options options,
                                           senone_error *error);
/* Releases `model`, which may be nullptr. */
void cli_close_model(senone_model *model);

#endif
