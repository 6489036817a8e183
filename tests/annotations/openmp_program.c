/* Has no annotations: LLVM's OpenMP runtime makes the ITT calls. */
int main(void)
{
    int sum = 0;
    for (int round = 0; round < 3; round++) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
        for (int i = 0; i < 10; i++) {
#pragma omp critical
            sum++;
        }
    }
    return sum != 30;
}
