/* tandem doctor */
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "tool/cli/attach.h"
#include "tool/cli/cli.h"
#include "tool/cli/table.h"
#include "tool/doctor/checks.h"
#include "tool/json.h"

static const char help[] =
    "Usage: tandem doctor [SUBJECT...] [--format table|json]\n\n"
    "Records a small program for each subject, and says what works on this machine and how to\n"
    "mend the rest. The subjects are zones, clock, stacks, threads, CUDA, OpenCL, Vulkan, NVTX,\n"
    "ITT and MPI. Exits with 1 if one is broken, or if one that is named is absent.\n\n"
    "  --format FORMAT  json gives an array of subject, status, details and fix\n\n"
    "Example: tandem doctor cuda clock\n";

static const char *const statuses[] = {[HEALTH_OK] = "ok",
                                       [HEALTH_LIMITED] = "limited",
                                       [HEALTH_ABSENT] = "absent",
                                       [HEALTH_BROKEN] = "broken"};

static void print_rows(const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->details.count; i++)
        print_line(text_format("%-8s %-8s %s", i ? "" : diagnosis->subject,
                               i ? "" : statuses[diagnosis->health], diagnosis->details.items[i]));
    if (diagnosis->fix)
        print_line(text_format("%17s Fix: %s", "", diagnosis->fix));
    fflush(stdout);
}

static void add_json(json_t *array, const struct diagnosis *diagnosis)
{
    json_t *object = add_object(array);
    set_text(object, "subject", diagnosis->subject);
    set_text(object, "status", statuses[diagnosis->health]);
    json_t *details = add_array(object, "details");
    for (size_t i = 0; i < diagnosis->details.count; i++)
        json_array_append_new(details, text_json(bytes_of_text(diagnosis->details.items[i])));
    set_text(object, "fix", diagnosis->fix ? diagnosis->fix : "");
}

/* A bit for each check that the arguments name. */
static unsigned named_checks(int argc, char **argv)
{
    unsigned named = 0;
    for (int i = optind; i < argc; i++) {
        size_t check = 0;
        while (check < checks_count() && strcasecmp(argv[i], checks_subject(check)) != 0)
            check++;
        if (check == checks_count())
            cli_usage_error("doctor has no subject \"%s\"", argv[i]);
        named |= 1U << check;
    }
    return named;
}

int doctor_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"table", "json", NULL};
    bool as_json = false;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        as_json = cli_choice("--format", optarg, formats);
    unsigned named = named_checks(argc, argv);

    char *probe = attach_beside_command(BIN_TO_LIBRARIES "/" PROBE_FILE);
    if (access(probe, X_OK)) {
        cli_say("%s is missing; install Tandem again", probe);
        free(probe);
        return STATUS_FAILED;
    }
    json_t *all = json_array();
    bool failed = false;
    for (size_t i = 0; i < checks_count(); i++) {
        if (named && !(named >> i & 1))
            continue;
        struct diagnosis diagnosis = checks_run(i, probe);
        failed |= diagnosis.health >= (named ? HEALTH_ABSENT : HEALTH_BROKEN);
        if (as_json)
            add_json(all, &diagnosis);
        else
            print_rows(&diagnosis);
        lines_free(&diagnosis.details);
    }
    if (as_json) {
        json_dumpf(all, stdout, JSON_INDENT(1));
        putchar('\n');
    }
    json_decref(all);
    free(probe);
    return failed ? STATUS_FAILED : STATUS_OK;
}
