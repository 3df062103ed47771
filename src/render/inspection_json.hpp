#pragma once

#include "render/json_values.hpp"

namespace trainpace {

Json inspection_json(const InspectionReport& shown);

}  // namespace trainpace
