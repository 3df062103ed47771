// What a run's telling messages and settings amount to, going by the catalog.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/messages.hpp"
#include "diagnose/rule.hpp"

namespace trainpace {

// "it printed: ..." or "stated: ..."
std::string quoted(const TellingMessage& message);

// From the catalog's entries for this rule, led by the surest.
std::optional<Finding> finding_from_messages(const Run& run, std::string_view rule, std::string_view title,
                                             double share_at_stake);

// For a rule that only messages can show: their absence rules nothing out.
Outcome finding_or_nothing(std::optional<Finding> finding);

// Keeps the surer of the two, with the evidence and fixes of both.
void join(std::optional<Finding>& finding, std::optional<Finding> other);

std::vector<std::string> harmless_explanations(const Run& run);

}  // namespace trainpace
