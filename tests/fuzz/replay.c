/* Stands in for libFuzzer in the ordinary suite: gives a target each file that is named. */
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        struct buffer input = read_file(argv[i]);
        LLVMFuzzerTestOneInput(input.data, input.size);
        buffer_free(&input);
    }
    return argc < 2;
}
