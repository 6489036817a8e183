/* The recorder's messages. tandem_recorder_say() prints one. */
#ifndef TANDEM_CPU_SAY_H
#define TANDEM_CPU_SAY_H

/* Notes which file stderr is. If a program closes it, the next file that it opens takes the number,
 * and must get no message. */
void say_configure(void);

/* Says why this process does not record, on stderr and to `tandem record`. */
__attribute__((format(printf, 1, 2))) void say_not_recording(const char *format, ...);

#endif
