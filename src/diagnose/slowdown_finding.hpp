// What the two slowdown rules have in common: by how much, since when, and what moved with it.
#pragma once

#include "diagnose/rule.hpp"

namespace trainpace {

Outcome check_slowdown(const Analysis& analysis, Onset onset);

inline bool is_slowdown(const Finding& finding) { return finding.id.ends_with("-slowdown"); }

}  // namespace trainpace
