add_library(tandem-tracy-server STATIC
    events.c
    feed.c
    frames.c
    link.c
    locks.c
    names.c
    peer.c
    server.c
    spans.c
    stacks.c
    texts.c
    texture.c
    zones.c)
target_link_libraries(tandem-tracy-server
    PRIVATE tandem-analysis tandem-loopback tandem-table tandem-text PkgConfig::LZ4)
