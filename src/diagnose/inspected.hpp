// What rules and reports make of `run --inspect`.
#pragma once

#include <optional>
#include <string>

#include "diagnose/analysis.hpp"
#include "model/inspection.hpp"

namespace trainpace {

// Null unless the training was seen from inside.
const Inspection* inspection_of(const Run& run);

// The run's card, if this process computes on one whole GPU that the catalog has.
std::optional<Card> inspected_card(const Analysis& analysis);

// Of one optimizer step, less what the GPU waits for data and side work.
std::optional<double> computing_seconds(const Analysis& analysis);

// Empty where the measured kernels leave out too much of the work.
std::optional<Expectation> measured_expectation(const Analysis& analysis);

// A fix, followed by the setting that it changes, where that was measured.
std::string with_batch_size(std::string fix, const Run& run);
void quote_loader(const Run& run, Finding& finding);
void quote_memory(const Run& run, Finding& finding);

void add_inspection(const Analysis& analysis, Report& report);

}  // namespace trainpace
