// The report of Lightning's SimpleProfiler.
#pragma once

#include <optional>
#include <string_view>

#include "read/log/log.hpp"

namespace trainpace {

// One row. Its phase is "other" unless it times a whole one.
std::optional<ProfiledPhase> profiled_phase_in(std::string_view text);

}  // namespace trainpace
