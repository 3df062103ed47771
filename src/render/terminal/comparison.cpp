#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "model/units.hpp"
#include "render/render.hpp"
#include "render/terminal/parts.hpp"
#include "render/words/comparison.hpp"

namespace trainpace {
namespace {

std::string shift_lines(const Pen& pen, const char* label, const std::vector<Shift>& shifts,
                        const Comparison& comparison) {
  constexpr std::size_t kMost = 4;
  std::string text;
  for (const Shift& shift : std::span(shifts).first(std::min(kMost, shifts.size()))) {
    text += row(pen, text.empty() ? label : "",
                fmt::format("{}: {} → {}, {}", shift.name, say_duration(shift.a), say_duration(shift.b),
                            say_part(shift, comparison)));
  }
  return text;
}

std::string difference_lines(const Pen& pen, const std::vector<Difference>& differences) {
  constexpr std::size_t kMostShown = 12;
  if (differences.empty()) return "\n" + pen.wrapped("", kNoDifferences);
  std::string text = title_lines(pen, "What differs, the likeliest culprit first:");
  for (const Difference& difference : std::span(differences).first(std::min(kMostShown, differences.size())))
    text += pen.wrapped("  · ", fmt::format("{} ({})", difference.say(), difference.kind));
  if (differences.size() > kMostShown)
    text += pen.wrapped(
        "  ", fmt::format("and {} more, which the other formats list", differences.size() - kMostShown));
  return text;
}

}  // namespace

std::string render_text(const Comparison& comparison, const TextStyle& style) {
  const Pen pen(style);
  std::string text = pen.headline(comparison.summary, tone_of(comparison.direction));
  text += row(pen, "A", say_run(comparison.a)) + row(pen, "B", say_run(comparison.b));
  if (comparison.step_ratio) {
    text += row(pen, "Step", say_ratio(*comparison.step_ratio));
    if (batches_differ(comparison)) text += row(pen, "Sample", say_ratio(*comparison.sample_ratio));
    text += shift_lines(pen, "Phases", comparison.phases, comparison) +
            shift_lines(pen, "Code", comparison.functions, comparison);
  }
  text += difference_lines(pen, comparison.differences);
  text += finding_lines(pen, comparison.findings, comparison.summary);
  return comparison.notes.empty() ? text : text + "\n" + note_lines(pen, comparison.notes);
}

}  // namespace trainpace
