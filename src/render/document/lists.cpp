// `runs` and `rules` as documents.
#include <fmt/core.h>

#include "model/text.hpp"
#include "model/units.hpp"
#include "render/document/document.hpp"
#include "render/words/comparison.hpp"

namespace trainpace {

Document document_of(const std::vector<PastRun>& runs) {
  Document document{
      .subject = "History",
      .headline = runs.empty() ? std::string(kNoRuns) : say_count(std::ssize(runs), "recorded run")};
  Grid grid{.headings = {"Verdict", "Id", "When (UTC)", "What", "Pace", "Fault"}};
  for (const PastRun& run : runs) {
    grid.rows.push_back(
        {.cells = {run.status, run.id, say_time(run.baseline.started_unix_seconds.value_or(0)), say_job(run),
                   say_pace(run), say_fault(run)},
         .tone = tone_of(run)});
  }
  document.add({.contents = {grid}, .in_markdown = Fold::open});
  return document;
}

Document document_of(const std::vector<RuleHelp>& rules) {
  Document document{.subject = "Rules", .headline = say_count(std::ssize(rules), "rule")};
  Section section{.in_markdown = Fold::open};
  if (rules.size() == 1) {
    document.headline = fmt::format("{} ({})", rules.front().brief, rules.front().id);
    for (const std::string_view paragraph : split(rules.front().help, '\n'))
      section.contents.emplace_back(Paragraph{std::string(paragraph)});
  } else {
    Grid grid{.headings = {"What it finds", "Id"}};
    for (const RuleHelp& rule : rules)
      grid.rows.push_back({.cells = {std::string(rule.brief), std::string(rule.id)}});
    section.contents.emplace_back(grid);
  }
  document.add(section);
  return document;
}

}  // namespace trainpace
