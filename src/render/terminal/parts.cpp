#include "render/terminal/parts.hpp"

#include <fmt/core.h>

#include "model/units.hpp"
#include "render/render.hpp"
#include "render/words/report.hpp"

namespace trainpace {

std::string margin(std::string_view label) { return fmt::format("  {:<7}", label); }

std::string row(const Pen& pen, std::string_view label, std::string_view text) {
  return text.empty() ? "" : pen.wrapped(margin(label), text);
}

std::string title_lines(const Pen& pen, std::string_view title) {
  return "\n" + pen.wrapped("", title, Ink::plain, Ink::strong);
}

std::string note_lines(const Pen& pen, const std::vector<std::string>& notes) {
  std::string text;
  for (const std::string& note : notes) text += pen.wrapped("Note: ", note);
  return text;
}

std::string time_lines(const Pen& pen, const ByPhase& shares, bool are_waits) {
  std::string text = are_waits ? row(pen, "Host", "where it waits for the GPU; these are not costs") : "";
  for (const Phase phase : main_phases(shares)) {
    text += pen.bar_line(margin(text.empty() ? "Time" : ""),
                         fmt::format("{:<13}{:>4}", phase_name(phase), say_percent(shares[phase])),
                         shares[phase]);
  }
  return text;
}

std::string finding_heading(const Pen& pen, std::size_t number, const Finding& finding) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string tag = fmt::format("{} · {}", finding.id, confidence_name(finding.confidence));
  const std::size_t used = lead.size() + pen.width(finding.title) + pen.width(tag);
  std::string text = pen.wrapped(lead, finding.title, ink_of(tone_of(finding)), Ink::strong);
  if (used + 2 > pen.columns()) return text + pen.wrapped("   ", tag, Ink::plain, Ink::faint);
  text.pop_back();
  return text + std::string(pen.columns() - used, ' ') + pen.inked(tag, Ink::faint) + "\n";
}

std::string finding_lines(const Pen& pen, const std::vector<Finding>& findings, std::string_view headline) {
  std::string text;
  std::size_t number = 0;
  for (const Finding& finding : findings) {
    text += "\n" + finding_heading(pen, ++number, finding);
    if (headline.find(finding.summary) == std::string_view::npos) text += pen.wrapped("   ", finding.summary);
    for (const std::string& line : finding.evidence) text += pen.wrapped("   · ", line);
    for (const std::string& fix : finding.fixes)
      text += pen.wrapped(&fix == &finding.fixes.front() ? "   Fix: " : "   Or:  ", fix, Ink::good);
  }
  return text;
}

std::string checklist_lines(const Pen& pen, const std::vector<CheckItem>& checklist) {
  std::string text;
  for (const CheckItem& item : checklist) {
    text += pen.wrapped(fmt::format("  {:<12}{:<13}", say_state(item.state), item.topic), say_check(item),
                        ink_of(tone_of(item.state)));
    // A command has to stay on one line, to be pasted.
    if (!item.fix.empty()) text += pen.wrapped_pieces("              Fix: ", {item.fix}, Ink::good);
  }
  return text;
}

}  // namespace trainpace
