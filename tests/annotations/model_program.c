/* Usage: PROGRAM SCRIPT
 * Writes the model steps of a run that never happened, so that its times are exact. In the script,
 * a number is that many units of work, [a begins the site a and ( a task, ] or ) ends one, +a takes
 * the lock a and -a releases it, and N{...} repeats. A unit is a million ticks, or with u in front
 * of the script a hundred. */
#include <ctype.h>
#include <stdlib.h>

#include "cpu/recorder.h"

static uint64_t ticks, depth, unit = 1000000;

static void step(enum model_step kind, char name)
{
    depth -= kind == MODEL_END;
    uint64_t fields[] = {[MODEL_TICKS] = ticks,
                         [MODEL_STEP] = kind,
                         [MODEL_DEPTH] = depth,
                         [MODEL_VALUE] = (uint64_t)name};
    tandem_recorder_event(EVENT_MODEL, tandem_recorder_name((char[]){name, 0}), fields,
                          MODEL_FIELDS, NO_BYTES);
    depth += kind == MODEL_SITE || kind == MODEL_TASK;
}

static char *play(char *at)
{
    while (*at && *at != '}') {
        if (isdigit((unsigned char)*at)) {
            uint64_t count = strtoull(at, &at, 10);
            char *body = at + 1;
            if (*at != '{')
                ticks += count * unit;
            else
                while (count--)
                    at = play(body) + 1;
            continue;
        }
        char letter = *at++;
        if (letter == '[' || letter == '+' || letter == '-')
            step(letter == '[' ? MODEL_SITE : letter == '+' ? MODEL_ACQUIRE : MODEL_RELEASE, *at++);
        else if (letter == '(')
            step(MODEL_TASK, 't');
        else if (letter == ']' || letter == ')')
            step(MODEL_END, 0);
        else if (letter == 'u')
            unit = 100;
    }
    return at;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !tandem_is_recording())
        return 2;
    /* It lies in the future, so that its last step is the end of the process. */
    ticks = tandem_recorder_ticks() + UINT64_C(100000000000);
    step(MODEL_START, 0);
    play(argv[1]);
    step(MODEL_END + 100, 0);
    return 0;
}
