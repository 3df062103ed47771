// An answer as sections of plain text, tables and charts. Markdown and HTML are both written from this, so
// each answer is laid out once, and each format escapes text in one place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/comparison.hpp"
#include "model/estimate.hpp"
#include "model/report.hpp"
#include "render/quantity.hpp"
#include "render/rule_help.hpp"
#include "render/tone.hpp"
#include "render/words/report.hpp"

namespace trainpace {

// A place in the page's palette. A phase's is its number.
using Hue = std::size_t;
inline constexpr Hue kGrey = static_cast<Hue>(Phase::other);

struct Paragraph {
  std::string text;
};

struct Verbatim {
  std::string text;  // one line, to be copied
};

struct Bullets {
  std::vector<std::string> items;
  bool are_short = false;  // so they run on in a line
};

struct Definitions {
  std::vector<LabelledText> rows;
};

struct GridRow {
  std::vector<std::string> cells;
  Tone tone = Tone::neutral;  // of its first cell
};

struct Grid {
  std::vector<std::string> headings;
  std::vector<GridRow> rows;
};

struct BarPart {
  double share = 0;  // of the full width
  Hue hue = 0;
  std::string words;  // with any, the parts get a legend
};

struct BarRow {
  std::string label;
  std::string detail;
  std::string value;
  std::vector<BarPart> parts;
  std::optional<double> limit;  // a line across it, as a share of the full width
};

struct BarList {
  std::vector<BarRow> rows;
};

struct ChartLine {
  std::string name;
  Hue hue = 0;
  Curve curve;
};

struct ChartLevel {
  std::string name;
  double value = 0;
};

// Of lines, or else of phases.
struct Chart {
  std::string title;
  Quantity quantity = Quantity::number;
  std::vector<ChartLine> lines;
  std::vector<ChartLevel> levels;
  std::vector<PhaseSlice> phases;
};

// Charts above each other, on one axis from zero.
struct ChartStack {
  AxisUnit axis = AxisUnit::seconds;
  double end = 0;
  std::vector<Chart> charts;
  std::vector<Marker> markers;
  Curve step_count;
};

struct FindingList {
  std::vector<Finding> findings;
};

using Content =
    std::variant<Paragraph, Verbatim, Bullets, Definitions, Grid, BarList, ChartStack, FindingList>;

enum class Fold : std::uint8_t { open, folded, left_out };

struct Section {
  std::string title;  // our own words, never a run's
  std::vector<Content> contents;
  Fold on_page = Fold::open;
  Fold in_markdown = Fold::folded;
};

// A figure at the head of the page.
struct Tile {
  std::string label;
  std::string value;
  std::string detail;
};

struct Document {
  std::string subject;
  Tone tone = Tone::neutral;
  std::string badge;
  std::string headline;
  std::vector<Tile> tiles;
  std::vector<Section> sections;
  std::vector<std::string> context;  // not shown, but it may give away which of the shown words are private

  // Without the contents that are empty, and not at all if none is left.
  void add(Section section);
};

Document document_of(const Report& report);
Document document_of(const Comparison& comparison);
Document document_of(const Estimate& estimate);
Document document_of(const std::vector<PastRun>& runs);
Document document_of(const std::vector<RuleHelp>& rules);

}  // namespace trainpace
