#include <tandem/tandem.h>

/* Named as C++ would name consumer::work(). */
void work(void) __asm__("_ZN8consumer4workEv");

__attribute__((noinline)) void work(void)
{
    TANDEM_ZONE_AS(zone, "consumer");
    tandem_zone_set_callstack(zone, 2);
}

int main(void)
{
    work();
    return 0;
}
