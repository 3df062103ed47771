#include "platform/system.hpp"
#include "support/matchers.hpp"
#include "targets.hpp"

namespace trainpace {
namespace {

// Most of them show only under `make test-sanitize`.
TEST(FuzzFindings, StayMended) {
  for (const FuzzTarget& target : fuzz_targets()) {
    EXPECT_NO_THROW(target.take("")) << target.name;
    for (const auto& file : entries_of(std::filesystem::path(TRAINPACE_FIXTURES) / "fuzz" / target.name))
      EXPECT_NO_THROW(target.take(read_file(file).value())) << file;
  }
}

}  // namespace
}  // namespace trainpace
