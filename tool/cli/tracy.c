/* tandem tracy */
#include "tool/cli/cli.h"
#include "tool/cli/view.h"
#include "tool/tracy/server.h"

static const char help[] =
    "Usage: tandem tracy FILE... [--port N]\n\n"
    "Serves a trace to Tracy's viewer or tracy-capture, 0.13 or 0.14, on loopback until\n"
    "interrupted. The first line on stdout is the address to connect to.\n\n"
    "  --port N  listen on this port, or with 0 on any; by default Tracy's, 8086\n\n"
    "Example: tandem tracy run.tandem & tracy-profiler -a 127.0.0.1\n";

int tracy_main(int argc, char **argv)
{
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            CLI_OPTIONS_END};
    int port = TRACY_USUAL_PORT;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        port = showing_port("--port", optarg);
    struct trace *trace = cli_open(argc, argv, 0);
    cli_warn_of_losses(trace);

    struct tracy_server *server = tracy_listen(port, cli_say);
    if (server)
        tracy_serve(server, trace);
    tracy_close(server);
    return cli_finish(trace, server ? STATUS_OK : STATUS_FAILED);
}
