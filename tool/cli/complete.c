#include "tool/cli/complete.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool completing;

static bool is_inside(const char *at, const char *word)
{
    return at == word || at == strchrnul(word, '=') + 1;
}

int complete_option(int argc, char **argv, const char *letters, const struct option *options)
{
    static bool asked;
    if (asked) /* the value is not one of a list */
        exit(0);
    asked = true;
    const char *word = argv[argc - 1];
    for (int option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;)
        if (option != 1 && option != '?' && optarg && is_inside(optarg, word))
            return option;
    if (*letters == '+' && optind < argc - (*word == '-'))
        printf(":command %d\n", argc - optind);
    else if (*word == '-')
        for (; options->name; options++)
            printf("--%s\n", options->name);
    exit(0);
}

void complete_choice(const char *const *choices)
{
    for (; *choices; choices++)
        puts(*choices);
    exit(0);
}
