// The functions that the steady part of a run spends most time in.
#pragma once

#include <vector>

#include "diagnose/analysis.hpp"

namespace trainpace {

// Time in a library counts for the user's function that called it.
std::vector<CodeCost> costliest_code(const Analysis& analysis);

}  // namespace trainpace
