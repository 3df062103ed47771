// Each answer in each format. All text from a run is made harmless here: it stays text in a terminal, in
// Markdown and in a browser.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/comparison.hpp"
#include "model/estimate.hpp"
#include "model/report.hpp"
#include "model/text_mask.hpp"
#include "render/rule_help.hpp"
#include "render/text_style.hpp"

namespace trainpace {

enum class Medium : std::uint8_t { text, json, markdown, html };

struct Format {
  Medium medium = Medium::text;
  TextStyle style;                 // for text
  std::shared_ptr<TextMask> mask;  // for Markdown and HTML; without one, nothing is hidden
};

std::string render(const Report& report, const Format& format);
std::string render(const Estimate& estimate, const Format& format);
std::string render(const Comparison& comparison, const Format& format);
std::string render(const std::vector<PastRun>& runs, const Format& format);
// One rule is given in full; several are listed.
std::string render(const std::vector<RuleHelp>& rules, const Format& format);

std::string render_text(const Report& report, const TextStyle& style = {});
std::string render_text(const Estimate& estimate, const TextStyle& style = {});
std::string render_text(const Comparison& comparison, const TextStyle& style = {});
std::string render_text(const std::vector<PastRun>& runs, const TextStyle& style = {});
std::string render_text(const std::vector<RuleHelp>& rules, const TextStyle& style = {});

std::string render_json(const Report& report);
std::string render_json(const Finding& finding);
std::string render_json(const Estimate& estimate);
std::string render_json(const Comparison& comparison);
std::string render_json(const std::vector<PastRun>& runs);
std::string render_json(const std::vector<RuleHelp>& rules);

// Only what `compare` needs.
std::string render_baseline(const Baseline& baseline);

// A few lines, for the middle of a run: the pace, when the run will end, and the top finding.
std::string render_first_verdict(const Report& report, const TextStyle& style = {});

constexpr std::string_view confidence_name(Confidence confidence) {
  if (confidence == Confidence::measured) return "measured";
  return confidence == Confidence::likely ? "likely" : "possible";
}

}  // namespace trainpace
