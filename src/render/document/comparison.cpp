// `compare` as a document.
#include "render/words/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/units.hpp"
#include "render/document/charts.hpp"

namespace trainpace {
namespace {

std::vector<Tile> tiles_of(const Comparison& comparison) {
  std::vector<Tile> tiles;
  const auto add_side = [&](const char* letter, const Baseline& run, const ComparedInput& input) {
    if (run.seconds_per_step)
      tiles.push_back({.label = fmt::format("{}, each {}", letter, run.step_unit),
                       .value = say_duration(*run.seconds_per_step),
                       .detail = input.name});
  };
  const auto add_ratio = [&](const char* label, const Band& ratio) {
    tiles.push_back({.label = label,
                     .value = fmt::format("{:.2f}×", ratio.typical),
                     .detail = fmt::format("{:.2f} to {:.2f}", ratio.low, ratio.high)});
  };
  add_side("A", comparison.a, comparison.input_a);
  add_side("B", comparison.b, comparison.input_b);
  if (comparison.step_ratio) add_ratio("B over A", *comparison.step_ratio);
  if (batches_differ(comparison)) add_ratio("For each sample", *comparison.sample_ratio);
  return tiles;
}

Definitions sides_of(const Comparison& comparison) {
  const auto side = [](const Baseline& run, const ComparedInput& input) {
    return (input.name.empty() ? "" : input.name + " · ") + say_run(run);
  };
  return {
      {{.label = "A", .text = side(comparison.a, comparison.input_a)},
       {.label = "B", .text = side(comparison.b, comparison.input_b)},
       {.label = "Step", .text = comparison.step_ratio ? say_ratio(*comparison.step_ratio) : ""},
       {.label = "Sample", .text = batches_differ(comparison) ? say_ratio(*comparison.sample_ratio) : ""}}};
}

// A step of each run, divided into its phases.
BarList step_bars(const Comparison& comparison) {
  if (comparison.a.phases.empty() || comparison.b.phases.empty() || !comparison.step_ratio) return {};
  const double longest = std::max(*comparison.a.seconds_per_step, *comparison.b.seconds_per_step);
  const auto bar = [&](const char* letter, const Baseline& run) {
    BarRow row{.label = letter, .value = say_duration(*run.seconds_per_step)};
    for (const Phase phase : kPhases) {
      const auto seconds = run.phases.find(phase_name(phase));
      if (seconds == run.phases.end() || seconds->second < *run.seconds_per_step / 100) continue;
      row.parts.push_back({.share = seconds->second / longest,
                           .hue = static_cast<Hue>(phase),
                           .words = fmt::format("{} {}", phase_name(phase), say_duration(seconds->second))});
    }
    return row;
  };
  return {{bar("A", comparison.a), bar("B", comparison.b)}};
}

Grid shift_grid(const char* heading, const std::vector<Shift>& shifts, const Comparison& comparison) {
  Grid grid{.headings = {heading, "A", "B", "Makes"}};
  for (const Shift& shift : shifts)
    grid.rows.push_back(
        {.cells = {shift.name, say_duration(shift.a), say_duration(shift.b), say_part(shift, comparison)}});
  return grid;
}

void add_differences(const std::vector<Difference>& differences, Document& document) {
  constexpr std::size_t kMostOpen = 12;
  Grid first{.headings = {"Name", "A", "B", "Kind"}};
  Grid rest = first;
  for (const Difference& difference : differences) {
    const auto cell = [&](const std::string& value) {
      document.context.push_back(difference.name + "=" + value);
      return value.empty() ? "not set" : value;
    };
    (first.rows.size() < kMostOpen ? first : rest)
        .rows.push_back(
            {.cells = {difference.name, cell(difference.a), cell(difference.b), difference.kind}});
  }
  document.add({.title = "What differs, the likeliest culprit first",
                .contents = {first, Paragraph{std::string(differences.empty() ? kNoDifferences : "")}},
                .in_markdown = Fold::open});
  document.add({.title = "What else differs", .contents = {rest}, .on_page = Fold::folded});
}

}  // namespace

Document document_of(const Comparison& comparison) {
  constexpr std::array kBadges{"Slower", "Faster", "The same", "Cannot tell"};
  Document document{.subject = "Two runs compared",
                    .tone = tone_of(comparison.direction),
                    .badge = kBadges.at(static_cast<std::size_t>(comparison.direction)),
                    .headline = comparison.summary,
                    .tiles = tiles_of(comparison)};
  document.add({.contents = {sides_of(comparison)}, .on_page = Fold::left_out, .in_markdown = Fold::open});
  document.add(
      {.title = "What to do", .contents = {FindingList{comparison.findings}}, .in_markdown = Fold::open});
  add_differences(comparison.differences, document);
  document.add({.title = "Timeline", .contents = charts_of(comparison)});
  document.add({.title = "Where a step's time goes",
                .contents = {step_bars(comparison), shift_grid("Phase", comparison.phases, comparison),
                             shift_grid("Function", comparison.functions, comparison)}});
  document.add({.title = "Notes", .contents = {Bullets{.items = comparison.notes}}});
  document.add({.title = "Inputs", .contents = {sides_of(comparison)}, .in_markdown = Fold::left_out});
  return document;
}

}  // namespace trainpace
