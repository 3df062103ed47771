// `estimate` as a document.
#include "render/words/estimate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "model/units.hpp"
#include "render/document/document.hpp"

namespace trainpace {
namespace {

std::vector<Tile> tiles_of(const HardwareOption& option) {
  const auto timed = [](const char* label, const Band& seconds) {
    return Tile{.label = label,
                .value = say_roughly(seconds.typical),
                .detail = say_roughly(seconds.low) + " to " + say_roughly(seconds.high)};
  };
  std::vector<Tile> tiles{
      timed(option.fits ? "A step takes" : "A step, if it fitted", option.seconds_per_step)};
  if (option.plan.total_seconds) tiles.push_back(timed("In all", *option.plan.total_seconds));
  tiles.push_back({.label = "Memory",
                   .value = say_bytes(option.memory.total()),
                   .detail = "of " + say_bytes(option.capacity_bytes)});
  tiles.push_back({.label = "Largest batch",
                   .value = option.max_batch > 0 ? say_count(option.max_batch) : "none",
                   .detail = say_hardware(option)});
  return tiles;
}

BarList memory_bars(const std::vector<HardwareOption>& options) {
  double widest = 0;
  for (const HardwareOption& option : options)
    widest = std::max({widest, option.memory.total(), option.capacity_bytes});
  BarList bars;
  for (const HardwareOption& option : options) {
    BarRow row{.label = say_hardware(option),
               .detail = option.fits ? "fits" : "does not fit",
               .value = say_bytes(option.memory.total()) + " of " + say_bytes(option.capacity_bytes),
               .limit = option.capacity_bytes / widest};
    for (const MemoryPart& part : memory_parts(option.memory)) {
      row.parts.push_back({.share = part.bytes / widest,
                           .hue = part.place,
                           .words = fmt::format("{} {}", part.name, say_bytes(part.bytes))});
    }
    bars.rows.push_back(std::move(row));
  }
  return bars;
}

BarList time_bars(const HardwareOption& option) {
  BarList bars;
  for (const TimePart& part : option.time_parts) {
    if (part.share >= 0.01)
      bars.rows.push_back({.label = part.words,
                           .value = say_percent(part.share),
                           .parts = {{.share = part.share, .hue = 1}}});
  }
  return bars;
}

BarList option_bars(const Estimate& estimate, const std::vector<HardwareOption>& options) {
  const auto rate = [](const HardwareOption& option) {
    return option.best ? 1 / option.best->seconds_per_sample.typical : 0;
  };
  double fastest = 0;
  for (const HardwareOption& option : options) fastest = std::max(fastest, rate(option));
  BarList bars;
  for (const HardwareOption& option : options) {
    const OptionCells cells = option_cells(estimate, option);
    if (!option.best) {
      bars.rows.push_back({.label = cells.hardware, .value = cells.rate});
      continue;
    }
    std::vector<std::string> details{"batch " + cells.batch};
    if (!cells.gain.empty()) details.push_back("gain " + cells.gain);
    if (!cells.total.empty()) details.push_back(cells.total + " in all");
    if (!cells.cost.empty()) details.push_back("cost " + cells.cost);
    if (!cells.flags.empty()) details.push_back("with " + cells.flags);
    const bool is_own = cells.hardware == say_hardware(estimate.options.front());
    bars.rows.push_back({.label = cells.hardware,
                         .detail = joined(details, " · "),
                         .value = fmt::format("{} {}s/s", cells.rate, estimate.sample),
                         .parts = {{.share = rate(option) / fastest, .hue = is_own ? Hue{0} : Hue{1}}}});
  }
  return bars;
}

Grid variant_grid(const std::vector<Variant>& variants) {
  Grid grid{.headings = {"Change", "Flags"}};
  for (const Variant& variant : variants)
    grid.rows.push_back({.cells = {say_variant(variant), joined(variant.flags, " ")}});
  return grid;
}

}  // namespace

Document document_of(const Estimate& estimate) {
  const HardwareOption& option = estimate.options.front();
  Document document{.subject = "Estimate · " + estimate.model,
                    .tone = option.fits ? Tone::good : Tone::bad,
                    .badge = option.fits ? "Fits" : "Does not fit",
                    .headline = say_verdict(option),
                    .tiles = tiles_of(option)};
  Definitions figures{estimate_lines(estimate)};
  figures.rows.push_back({.label = "Audio", .text = say_audio(estimate)});
  document.add({.contents = {figures}, .on_page = Fold::left_out, .in_markdown = Fold::open});
  const bool is_hopeless = !option.fits && estimate.ways_to_fit.empty();
  document.add({.title = "The cheapest ways to make it fit",
                .contents = {variant_grid(estimate.ways_to_fit),
                             Paragraph{std::string(is_hopeless ? kNoWayToFit : "")}},
                .in_markdown = Fold::open});
  document.add({.title = "What would help, for each " + estimate.sample,
                .contents = {variant_grid(estimate.gains)},
                .in_markdown = Fold::open});
  document.add({.title = "Memory against the card", .contents = {memory_bars(estimate.options)}});
  if (estimate.options.size() > 1) {
    document.add({.title = "Each option at its own best batch",
                  .contents = {option_bars(estimate, estimate.options)},
                  .in_markdown = Fold::open});
  }
  if (!estimate.suggestions.empty()) {
    document.add(
        {.title = "Other cards",
         .contents = {Paragraph{say_suggestions(estimate)}, option_bars(estimate, short_list(estimate))},
         .in_markdown = Fold::open});
  }
  document.add({.title = "Where a step's time goes", .contents = {time_bars(option)}});
  document.add({.title = "In figures", .contents = {figures}, .in_markdown = Fold::left_out});
  document.add({.title = "Read from the input", .contents = {Verbatim{say_flags(estimate.taken)}}});
  document.add({.title = "Assumed", .contents = {Verbatim{say_flags(estimate.assumed)}}});
  document.add({.title = "Notes", .contents = {Bullets{.items = estimate_notes(estimate)}}});
  return document;
}

}  // namespace trainpace
