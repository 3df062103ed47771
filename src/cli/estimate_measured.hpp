// `estimate --from` a recording of `run --inspect`.
#pragma once

#include <optional>

#include "cli/commands.hpp"
#include "model/architecture.hpp"

namespace trainpace {

// Empty where the job is better taken from the catalog, or was not measured. Throws UsageError.
std::optional<Architecture> measured_model_for(const Run& run, const EstimateOptions& options);

}  // namespace trainpace
