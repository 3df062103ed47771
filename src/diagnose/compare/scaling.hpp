// How much more a run on more ranks or GPUs gets done than one on fewer.
#pragma once

#include <optional>
#include <string>

#include "model/comparison.hpp"

namespace trainpace {

// Empty unless the numbers of devices differ, and both runs have a pace.
std::optional<Scaling> scaling_of(const Comparison& whole);

std::string say_scaling(const Scaling& scaling);

}  // namespace trainpace
