/* NVTX and its extensions, from programs built on NVIDIA's headers. */
#include "tests/annotations/describe.h"

static void ranges_and_marks(void **)
{
    assert_described("nvtx-program ranges",
                     "plain\n"
                     " wide \u00e9\U0001F600\n"
                     "  solver:kept\n"
                     "  solver:kept #102030\n"
                     "  solver:kept category='linear'\n"
                     "  solver:kept #102030 category=2\n"
                     "  kept\n"
                     "marked #ff0000 category='d\u00e9faut'\n"
                     "(unnamed)?\n"
                     "message marked #ff0000 category='d\u00e9faut'\n"
                     "message a\n"
                     "message w\n"
                     "problem 1 an NVTX range was ended that is not open\n"
                     "problem 1 an NVTX range was popped when none was open\n");
    assert_contains(run_ok("tandem stats t.tandem --format csv").out, ",NVTX,solver,0");
}

static void scalar_payloads(void **)
{
    assert_described("nvtx-program scalars", "n payload=18446744073709551615\n"
                                             "n payload='-9223372036854775808'\n"
                                             "n payload='0.30000000000000004'\n"
                                             "n payload=7\n"
                                             "n payload='-7'\n"
                                             "n payload='0.1'\n");
}

static void domains_interleave(void **)
{
    const struct loaded *loaded = record("nvtx-program interleaved");
    assert_string_equal(describe(loaded), "a:first\n"
                                          " b:second (first part)\n"
                                          "  b:third (first part)\n"
                                          "a:fourth\n"
                                          "~b:second\n"
                                          "~b:third\n");
    const struct zone *second = find_zone(loaded, "second");
    assert_true(second->start_ns <= find_zone(loaded, "third (first part)")->start_ns + 1);
    assert_true(second->end_ns > find_zone(loaded, "fourth")->start_ns + 900000);
}

static void deep_stacks_and_many_names(void **)
{
    const struct loaded *loaded = record("nvtx-program deep");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "level"), 1000);
    assert_int_equal(count_zones(loaded, TRACK_ASYNC, NULL), 40000);
    assert_int_equal(count_zones(loaded, TRACK_ASYNC, "request 39999"), 1);
    assert_true(loaded->trace->processes.items[0]->sites.count < 20000);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void threads_and_their_names(void **)
{
    const struct loaded *loaded = record("nvtx-program threads");
    assert_string_equal(describe(loaded), "wait\nwork\nwork\n"
                                          "~endless?\n"
                                          "~crossing payload=0\n"
                                          "~crossing payload=1\n"
                                          "message buffer resource='0x1230'\n");
    assert_string_equal(loaded->zones.items[0].track->name, "boss");
    assert_string_equal(loaded->zones.items[1].track->name, "by id");
    assert_string_equal(loaded->zones.items[2].track->name, "by handle");
    assert_string_equal(find_zone(loaded, "crossing")->span.origin->name, "boss");
}

static void sync_objects_and_counters(void **)
{
    assert_described("nvtx-program locks",
                     "lock create\nlock name queue\nlock wait\nlock give up\nlock wait\n"
                     "lock acquired\nlock release\nlock destroy\nlock name mutex\n");
    assert_described(
        "nvtx-program counters",
        "plot io: depth = 8\nplot io: depth = 9\nplot io: depth = -3\n"
        "plot io: depth = -3\nplot io: depth = 0\nplot sent = 1.5\nplot sent = 3.5\n"
        "plot node: load = 0.5\nplot node: fans[0] = 10\nplot node: fans[1] = 20\n"
        "problem 1 NVTX counter samples were left out: their times are not from nvtxTimestampGet\n"
        "problem 1 an NVTX counter was sampled that is not registered\n");
}

static void shared_objects_and_forks(void **)
{
    assert_described("nvtx-program plugin " TEST_PROGRAMS "/libnvtx-plugin.so",
                     "host\n plugin\n plugin\n");
#ifndef __SANITIZE_THREAD__ /* which supports no threads in the child of a threaded process */
    assert_described("nvtx-program forks", "both payload='-1'\n~parent's\nboth payload='-1'\n");
#endif
}

static void threads_share_names_and_schemas(void **)
{
    const struct loaded *loaded = record("nvtx-program crowd");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, NULL), 4 * 2000);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "name 1999"), 4);
    assert_int_equal(count_zones(loaded, TRACK_ASYNC, "name 1999"), 4);
    assert_contains(describe(loaded), "\ncrowd:name 1999 index=1999\n");
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void a_range_is_a_capture_range(void **)
{
    assert_described("--capture-range zone:step nvtx-program steps",
                     "step\n inside\nstep\n inside\nstep\n inside\nstep\n inside\n");
}

static void another_tool_is_left_alone(void **)
{
    assert_contains(run_ok("NVTX_INJECTION64_PATH=./other.so tandem record true").err,
                    "NVTX is not recorded: NVTX_INJECTION64_PATH already names ./other.so");
}

#define PLAIN "a='-1' b=18446744073709551615 c='[1,-2,3]' d='1e-300' e='six456' field6='0xabc'\n"

static void static_schemas(void **)
{
    assert_described(
        "payload-program fixed",
        "plain " PLAIN "unsized " PLAIN
        "rare half='-2.5' brain='1.5' wide='1.25' huge='-1267650600228229401496703205376' "
        "u16='\U0001F600x' u32='\u00e9' bytes='0fa0'\n"
        "packed a=1 b=2\n"
        "predefined payload='text' payload='-1' bytes='4142'\n");
    assert_contains(run_ok("tandem export t.tandem --format csv").out, ",a=1 b=2,");
}

static void nested_dynamic_and_union_schemas(void **)
{
    assert_described(
        "payload-program nested",
        "nested tag=116 corners[0].x='0.5' corners[0].y=1 corners[1].x='1.5' corners[1].y=2 "
        "operation='none' unlisted='40' access='read|write|0x40'\n"
        "enum payload='none'\n");
    assert_described(
        "payload-program dynamic",
        "dynamic count=2 values='[1.5,-2]' name='ab' shape='[2,3]' cells='[1,2,3,4,5,6]' "
        "ended='[7,8]' names[0]='one' names[1]='two' last=9\n"
        "offsets base='ab' here='cd'\n");
    assert_described("payload-program unions", "outside value.whole='-5' kind=0\n"
                                               "outside value.real='2.5' kind=1\n"
                                               "inside items[0].whole=6 items[1].real='0.25'\n");
}

static void pointers_and_event_attributes(void **)
{
    assert_described("payload-program pointers",
                     "pointers within='[5,6]' copied='deep' not_copied='0x10' wild='0x20' "
                     "handle='kept' payload=2\n"
                     "problem 1 what an NVTX payload points to could not be copied\n");
    assert_described("payload-program events",
                     "ended #000002 step=1 step=2\n"
                     " kept\n"
                     "begun? #000001 step=1\n"
                     "~ended #000002 step=1 step=2\n"
                     "message begun #000001 step=1\n"
                     "problem 1 NVTX's deferred events are not recorded\n");
    assert_described("payload-program header_of_2021",
                     "old #0000ff deep='copied' category=3 time=4\n");
}

#define RAW " bytes='c8020304'\n"

static void bad_payloads_are_bytes(void **)
{
    assert_described(
        "payload-program bad",
        "unknown" RAW "short" RAW "long array" RAW "no end" RAW "no member" RAW "no type" RAW
        "one unknown a=200 b='0203' c=4\n"
        "contains itself" RAW "no size\n"
        "problem 1 an NVTX payload was left out: it has no data, or its size cannot be told\n"
        "problem 4 an NVTX payload was not decoded: it does not fit its schema\n"
        "problem 2 an NVTX payload was not decoded: its schema is bad\n"
        "problem 1 an NVTX payload was not decoded: its schema is unknown\n"
        "problem 1 an NVTX schema has an entry of an unknown or bad type\n");
}

static void schemas_without_end_are_cut_short(void **)
{
    const struct loaded *loaded = record("payload-program endless");
    assert_contains(describe(loaded), "nested bytes='01'\npointers bytes='");
    assert_int_equal(count_problems(loaded, "was not decoded"), 2);
}

/* The collector and the reader must agree: each payload that is shown as bytes was counted. */
static void random_schemas_stay_in_bounds(void **)
{
    const struct loaded *loaded = record("payload-program random_schemas");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, NULL), 20000);
    size_t raw = 0;
    for (const char *at = describe(loaded); (at = strchr(at, ' ')); at++)
        raw += !strncmp(at, " bytes='", 8);
    assert_int_equal(raw, count_problems(loaded, "was not decoded"));
    assert_in_range(raw, 2000, 18000);
}

#ifdef DOUBLE_FOLDER
static void gpu_work_belongs_to_its_range(void **)
{
    run_ok("env -u CUDA_INJECTION64_PATH LD_LIBRARY_PATH=" DOUBLE_FOLDER
           " tandem record -o t.tandem nvtx-gpu-program");
    assert_string_equal(run_ok("tandem export t.tandem --format csv | grep ^gpu | sort -t, -k8n | "
                               "sed 's/, with/ with/' | cut -d, -f3,4,17")
                            .out,
                        "uploads,tick,\n"
                        "uploads,tick,\"outer with a comma\"\nuploads,tick,inner\n"
                        "uploads,tick,\"outer with a comma\"\nuploads,tick,inner\n"
                        "uploads,tick,\"outer with a comma\"\nuploads,tick,inner\n"
                        "uploads,tick,never popped\n");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(ranges_and_marks),
        SCRATCH_TEST(scalar_payloads),
        SCRATCH_TEST(domains_interleave),
        SCRATCH_TEST(deep_stacks_and_many_names),
        SCRATCH_TEST(threads_and_their_names),
        SCRATCH_TEST(sync_objects_and_counters),
        SCRATCH_TEST(shared_objects_and_forks),
        SCRATCH_TEST(threads_share_names_and_schemas),
        SCRATCH_TEST(a_range_is_a_capture_range),
        SCRATCH_TEST(another_tool_is_left_alone),
        SCRATCH_TEST(static_schemas),
        SCRATCH_TEST(nested_dynamic_and_union_schemas),
        SCRATCH_TEST(pointers_and_event_attributes),
        SCRATCH_TEST(bad_payloads_are_bytes),
        SCRATCH_TEST(schemas_without_end_are_cut_short),
        SCRATCH_TEST(random_schemas_stay_in_bounds),
#ifdef DOUBLE_FOLDER
        SCRATCH_TEST(gpu_work_belongs_to_its_range),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
