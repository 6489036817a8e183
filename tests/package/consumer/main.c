#include <tandem/tandem.h>

int main(void)
{
    TANDEM_ZONE("consumer");
    return 0;
}
