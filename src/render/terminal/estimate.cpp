#include <fmt/core.h>

#include <algorithm>

#include "model/units.hpp"
#include "render/render.hpp"
#include "render/terminal/parts.hpp"
#include "render/words/estimate.hpp"

namespace trainpace {
namespace {

std::string memory_lines(const Pen& pen, const HardwareOption& option) {
  std::string text;
  for (const auto& [name, bytes, place] : memory_parts(option.memory)) {
    text += pen.bar_line(margin(""), fmt::format("{:<12}{:>10}", name, say_bytes(bytes)),
                         bytes / std::max(option.memory.total(), option.capacity_bytes));
  }
  return text;
}

std::string variant_lines(const Pen& pen, const std::string& title, const std::vector<Variant>& variants) {
  std::string text = variants.empty() ? "" : title_lines(pen, title);
  for (const Variant& variant : variants) {
    text += pen.wrapped("  · ", say_variant(variant));
    text += pen.wrapped_pieces("      ", variant.flags, Ink::plain, Ink::chart);
  }
  return text;
}

std::string table_row(const Pen& pen, const OptionCells& cells, const std::string& mark, Ink ink) {
  const auto right = [&](const std::string& cell, std::size_t width) {
    return cell.empty() && width > 8 ? ""
                                     : std::string(width - std::min(width - 1, pen.width(cell)), ' ') + cell;
  };
  const std::string line = fmt::format(
      "  {}{}{}{}{}{}{} {}", cells.hardware,
      std::string(29 - std::min<std::size_t>(28, pen.width(cells.hardware)), ' '), right(cells.batch, 5),
      right(cells.rate, 13), right(cells.gain, 7), right(cells.total, 11), right(cells.cost, 9), mark);
  return pen.inked(line.substr(0, line.find_last_not_of(' ') + 1), ink) + "\n";
}

// Changes are listed below the table, by a letter.
std::string table_lines(const Pen& pen, const Estimate& estimate, const std::string& title,
                        const std::vector<HardwareOption>& options) {
  std::string text =
      title_lines(pen, title) + table_row(pen, option_headings(estimate, options), "", Ink::faint);
  std::vector<std::string> changes;
  for (const HardwareOption& option : options) {
    const OptionCells cells = option_cells(estimate, option);
    if (!cells.flags.empty() && std::ranges::count(changes, cells.flags) == 0) changes.push_back(cells.flags);
    const auto letter = static_cast<char>('a' + (std::ranges::find(changes, cells.flags) - changes.begin()));
    text += table_row(pen, cells, cells.flags.empty() ? "" : std::string(1, letter), Ink::plain);
  }
  char letter = 'a';
  for (const std::string& change : changes)
    text += pen.wrapped(fmt::format("  {}: ", letter++), "with " + change);
  return text;
}

std::string flag_lines(const Pen& pen, std::string_view lead, const Flags& flags) {
  return flags.empty() ? "" : pen.wrapped_pieces(lead, spelled_flags(flags));
}

}  // namespace

std::string render_text(const Estimate& estimate, const TextStyle& style) {
  const Pen pen(style);
  const HardwareOption& option = estimate.options.front();
  std::string text = pen.headline(say_verdict(option), option.fits ? Tone::good : Tone::bad);
  for (const auto& [label, words] : estimate_lines(estimate)) text += row(pen, label, words);
  text += memory_lines(pen, option) + row(pen, "Audio", say_audio(estimate));
  text += variant_lines(pen, "The cheapest ways to make it fit:", estimate.ways_to_fit);
  if (!option.fits && estimate.ways_to_fit.empty()) text += "\n" + pen.wrapped("", kNoWayToFit);
  text += variant_lines(pen, "What would help, for each " + estimate.sample + ":", estimate.gains);
  if (estimate.options.size() > 1)
    text += table_lines(pen, estimate, "Each option at its own best batch:", estimate.options);
  if (!estimate.suggestions.empty())
    text += table_lines(pen, estimate, say_suggestions(estimate), short_list(estimate));
  text +=
      "\n" + flag_lines(pen, "Read:    ", estimate.taken) + flag_lines(pen, "Assumed: ", estimate.assumed);
  return text + note_lines(pen, estimate_notes(estimate));
}

}  // namespace trainpace
