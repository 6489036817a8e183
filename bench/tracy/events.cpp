// Usage: PROGRAM plot|message|text|memory|lock|stack COUNT
// One source for Tracy and for Tandem's Tracy header; with NATIVE, for Tandem's own calls.
#include <cstdlib>
#include <cstring>
#include <mutex>

#ifdef NATIVE
#include <tandem/tandem.h>

#define TracyPlot tandem_plot
#define TracyMessage(text, size) tandem_message(text, size, TANDEM_SEVERITY_INFO, 0, 0)
#define ZoneScoped TANDEM_ZONE_AS(zone, "zone")
#define ZoneScopedS(depth) \
    ZoneScoped;            \
    tandem_zone_set_callstack(zone, depth)
#define ZoneText(text, size) tandem_zone_set_text(zone, text, size)
#define TracyAlloc(address, size) tandem_memory_alloc(nullptr, address, size, 0)
#define TracyFree(address) tandem_memory_free(nullptr, address, 0)
#define TracyLockable(type, name) Lock name

class Lock
{
  public:
    void lock()
    {
        tandem_lock_wait(this, TANDEM_EXCLUSIVE);
        mutex_.lock();
        tandem_lock_acquired(this, TANDEM_EXCLUSIVE);
    }
    void unlock()
    {
        tandem_lock_release(this, TANDEM_EXCLUSIVE);
        mutex_.unlock();
    }

  private:
    std::mutex mutex_;
};
#else
#include <tracy/Tracy.hpp>
#endif

static char text[] = "request 0000 was answered from cache";

// One of 4,096 texts.
static void vary_text(long number)
{
    for (int i = 0; i < 4; i++)
        text[8 + i] = static_cast<char>('0' + (number >> 3 * i & 7));
}

static void plots(long count)
{
    for (long i = 0; i < count; i++)
        TracyPlot("queue length", static_cast<double>(i * 7919 % 1000));
}

static void messages(long count)
{
    for (long i = 0; i < count; i++) {
        vary_text(i);
        TracyMessage(text, sizeof text - 1);
    }
}

static void texts(long count)
{
    for (long i = 0; i < count; i++) {
        ZoneScoped;
        vary_text(i);
        ZoneText(text, sizeof text - 1);
    }
}

static void allocations(long count)
{
    static char heap[1024][64];
    for (long i = 0; i < count; i++) {
        TracyAlloc(heap[i % 1024], 16 + i % 48);
        TracyFree(heap[i % 1024]);
    }
}

static void locks(long count)
{
    TracyLockable(std::mutex, mutex);
    for (long i = 0; i < count; i++) {
        mutex.lock();
        mutex.unlock();
    }
}

__attribute__((noinline)) static void stacks(long count, int depth)
{
    if (depth)
        stacks(count, depth - 1);
    for (long i = 0; !depth && i < count; i++) {
        ZoneScopedS(16);
    }
    __asm__ __volatile__(""); // so that each call keeps its frame
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(long);
    } kinds[] = {{"plot", plots}, {"message", messages},
                 {"text", texts}, {"memory", allocations},
                 {"lock", locks}, {"stack", [](long count) { stacks(count, 20); }}};
    for (const auto &kind : kinds)
        if (argc == 3 && !std::strcmp(argv[1], kind.name)) {
            kind.run(std::strtol(argv[2], nullptr, 10));
            return 0;
        }
    return 2;
}
