/* Stands between a recorded program and the few calls that a recording would otherwise break, or be
 * broken by. A program that is not recorded is left as it is. */
#ifndef TANDEM_CPU_INTERCEPT_H
#define TANDEM_CPU_INTERCEPT_H

/* Takes over the program's calls, and with `libraries` those of the libraries loaded so far. */
void intercept_install(bool libraries);

#endif
