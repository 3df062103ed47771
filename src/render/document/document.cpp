#include "render/document/document.hpp"

namespace trainpace {
namespace {

bool is_empty(const Paragraph& paragraph) { return paragraph.text.empty(); }
bool is_empty(const Verbatim& verbatim) { return verbatim.text.empty(); }
bool is_empty(const Bullets& bullets) { return bullets.items.empty(); }
bool is_empty(const Definitions& definitions) { return definitions.rows.empty(); }
bool is_empty(const Grid& grid) { return grid.rows.empty(); }
bool is_empty(const BarList& bars) { return bars.rows.empty(); }
bool is_empty(const ChartStack& stack) { return stack.charts.empty(); }
bool is_empty(const FindingList& list) { return list.findings.empty(); }

}  // namespace

void Document::add(Section section) {
  for (Content& content : section.contents) {
    if (auto* const definitions = std::get_if<Definitions>(&content))
      std::erase_if(definitions->rows, [](const LabelledText& row) { return row.text.empty(); });
  }
  std::erase_if(section.contents, [](const Content& content) {
    return std::visit([](const auto& each) { return is_empty(each); }, content);
  });
  if (!section.contents.empty()) sections.push_back(std::move(section));
}

}  // namespace trainpace
