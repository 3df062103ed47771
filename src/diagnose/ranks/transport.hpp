// The likely reason why a job's exchange of gradients is slow.
#pragma once

#include <string>
#include <vector>

#include "diagnose/ranks/rank_state.hpp"

namespace trainpace {

struct SlowExchange {
  std::string words;  // "the machines use sockets in place of InfiniBand"
  std::vector<std::string> evidence;
  std::vector<std::string> fixes;
  bool is_in_the_set_up = false;  // else nothing was found, and the steps are just too small for the link
};

SlowExchange reason_for_slow_exchange(const Analysis& analysis, const std::vector<RankState>& ranks);

}  // namespace trainpace
