/* Shell completion. A command is run on the words typed so far, and its own option table and
 * choices give the candidates, so there is no second list of them. */
#ifndef TANDEM_TOOL_CLI_COMPLETE_H
#define TANDEM_TOOL_CLI_COMPLETE_H

#include <getopt.h>

/* The last argument is a word to complete, and the command is not to run. */
extern bool completing;

/* Takes getopt_long()'s place. If the last word is an option's value, it returns that option for
 * the command to call cli_choice() on. Otherwise it prints what the word may be, a line each, and
 * exits. No line means a file, and ":command N" that the last N words are another command's. */
int complete_option(int argc, char **argv, const char *letters, const struct option *options);

/* Prints the NULL-terminated `choices`, and exits. */
[[noreturn]] void complete_choice(const char *const *choices);

#endif
