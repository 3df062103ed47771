// `runs` and `rules`.
#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "model/units.hpp"
#include "render/render.hpp"
#include "render/terminal/pen.hpp"
#include "render/words/comparison.hpp"

namespace trainpace {

std::string render_text(const std::vector<PastRun>& runs, const TextStyle& style) {
  const Pen pen(style);
  if (runs.empty()) return pen.wrapped("", kNoRuns);
  constexpr std::size_t kOtherColumns = 52;
  const std::size_t job_columns = std::max(pen.columns(), kOtherColumns + 12) - kOtherColumns;
  const auto cells = [&](std::string_view id, std::string_view when, std::string_view job,
                         std::string_view pace, Ink ink) {
    return pen.cell(id, 8, ink) + pen.cell(when, 18, ink) + pen.cell(job, job_columns, ink) +
           pen.cell(pace, 16, ink);
  };
  std::string text =
      cells("ID", "WHEN (UTC)", "WHAT", "PACE", Ink::faint) + pen.inked("VERDICT", Ink::faint) + "\n";
  for (const PastRun& run : runs) {
    text += cells(run.id, say_time(run.baseline.started_unix_seconds.value_or(0)), say_job(run),
                  say_pace(run), Ink::plain);
    text += pen.inked(run.status, ink_of(tone_of(run))) + "\n";
    if (const std::string fault = say_fault(run); !fault.empty()) text += pen.wrapped("        ", fault);
  }
  return text;
}

std::string render_text(const std::vector<RuleHelp>& rules, const TextStyle& style) {
  const Pen pen(style);
  std::string text;
  if (rules.size() == 1) {
    const RuleHelp& rule = rules.front();
    text = pen.wrapped("", fmt::format("{}: {}", rule.id, rule.brief), Ink::plain, Ink::strong);
    for (const std::string_view paragraph : split(rule.help, '\n')) text += "\n" + pen.wrapped("", paragraph);
    return text;
  }
  for (const RuleHelp& rule : rules)
    text += pen.wrapped(fmt::format("{:<24}", rule.id), rule.brief, Ink::strong);
  return text + "\n`trainpace rules ID` explains one.\n";
}

}  // namespace trainpace
