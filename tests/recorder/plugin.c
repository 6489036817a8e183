/* Built twice, with names of one length, so that the second loads where the first was. */
#include <tandem/tandem.h>

__attribute__((visibility("default"))) void plugin_run(void)
{
    TANDEM_ZONE(PLUGIN_NAME);
}
