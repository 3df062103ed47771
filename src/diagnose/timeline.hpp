// Cuts a run's series down to the curves that a report carries.
#pragma once

#include "diagnose/analysis.hpp"

namespace trainpace {

// After the rules, since only a change that they believe is marked.
void add_timelines(const Analysis& analysis, Report& report);

}  // namespace trainpace
