/* Live input is ended by a signal, which must not discard the audio already received. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

/* Installs handlers so that SIGINT, SIGTERM or SIGHUP ends standard input, unless that is a regular
 * file. */
void cli_end_input_on_interrupt(void);
/* If one of those signals was received, terminates the process with it, as shells expect. */
void cli_reraise_signal(void);

#endif
