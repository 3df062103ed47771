// libFuzzer's entry. FUZZ_TARGET names the parser.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "platform/system.hpp"
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using trainpace::FuzzTarget;
  static const FuzzTarget kChosen = [] {
    const auto targets = trainpace::fuzz_targets();
    const auto found = std::ranges::find(targets, trainpace::environment_variable("FUZZ_TARGET").value_or(""),
                                         &FuzzTarget::name);
    if (found != targets.end()) return *found;
    fmt::print(stderr, "FUZZ_TARGET names none of the targets\n");
    std::_Exit(2);
  }();
  kChosen.take({reinterpret_cast<const char*>(data), size});
  return 0;
}
