// A lambda's code is described inside its parent's description, though it lies outside its parent's
// addresses.
#include <cstddef>

static volatile std::size_t size;

namespace solver
{
template <typename Work> __attribute__((noinline)) void run(Work work)
{
    work(); /* run */
    size = size + 0;
}
} // namespace solver

extern "C" std::size_t with_lambda(std::size_t (*probe)(char *), char *bytes)
{
    auto work = [=]() __attribute__((noinline))
    {
        size = probe(bytes); /* lambda */
    };
    solver::run(work); /* with_lambda */
    return size;
}
