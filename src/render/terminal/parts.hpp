// The pieces that several answers' texts are made of. Each gives whole lines, or none without content.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/report.hpp"
#include "render/terminal/pen.hpp"

namespace trainpace {

// A row's label, at the width that all rows share.
std::string margin(std::string_view label);

std::string row(const Pen& pen, std::string_view label, std::string_view text);
std::string title_lines(const Pen& pen, std::string_view title);
std::string note_lines(const Pen& pen, const std::vector<std::string>& notes);
std::string time_lines(const Pen& pen, const ByPhase& shares, bool are_waits);

// Its number and title, then its id and confidence.
std::string finding_heading(const Pen& pen, std::size_t number, const Finding& finding);
// Without a summary that the headline has.
std::string finding_lines(const Pen& pen, const std::vector<Finding>& findings, std::string_view headline);

std::string checklist_lines(const Pen& pen, const std::vector<CheckItem>& checklist);

}  // namespace trainpace
