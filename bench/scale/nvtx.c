/* scale-nvtx SHAPE N: N domains with a registered string each, and N ranges open at once. */
#include <stdio.h>
#include <stdlib.h>

#include <nvtx3/nvToolsExt.h>

int main(int argc, char **argv)
{
    size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    struct {
        nvtxDomainHandle_t domain;
        nvtxRangeId_t range;
    } *list = calloc(count, sizeof *list);
    if (!list)
        return 1;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "thing %zu", i);
        list[i].domain = nvtxDomainCreateA(name);
        nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                       .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
        event.message.registered = nvtxDomainRegisterStringA(list[i].domain, name);
        list[i].range = nvtxDomainRangeStartEx(list[i].domain, &event);
        nvtxDomainRangePushEx(list[i].domain, &event);
        nvtxDomainRangePop(list[i].domain);
    }
    for (size_t i = 0; i < count; i++)
        nvtxDomainRangeEnd(list[i].domain, list[i].range);
    free(list);
    return 0;
}
