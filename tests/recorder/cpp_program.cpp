/* Zones in the places that only C++ has. */
#include <stdexcept>
#include <string>

#include <tandem/gpu.h>
#include <tandem/tandem.h>

namespace
{
struct Lasting {
    Lasting() noexcept
    {
        TANDEM_ZONE("constructed");
    }
    ~Lasting()
    {
        TANDEM_ZONE("destroyed");
    }
} lasting;

template <typename T> T twice(T value)
{
    TANDEM_ZONE(__func__);
    return value + value;
}

void thrower()
{
    TANDEM_ZONE("throws");
    throw std::runtime_error("on purpose");
}
} // namespace

int main()
{
    TANDEM_ZONE("main");
    try {
        TANDEM_ZONE("tries");
        thrower();
    } catch (const std::runtime_error &error) {
        TANDEM_ZONE_DYNAMIC((std::string("caught ") + error.what()).c_str());
    }
    return [] {
        TANDEM_ZONE("lambda");
        return twice(0) + static_cast<int>(twice(0.0));
    }();
}
