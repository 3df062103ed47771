#include "catalog/gui.hpp"

#include <algorithm>

#include "catalog/table.hpp"

namespace trainpace {

std::string in_gui_labels(std::string fix, const Settings& settings) {
  static const std::vector<Table> kRows = Table::load("gui").rows("fix");
  for (const Table& row : kRows) {
    std::string words = row.text("words");
    if (row.has("setting")) {
      const auto now = settings.number(static_cast<Setting>(row.index_among("setting", kSettingNames)));
      if (!now) continue;
      RE2::Replace(&words, R"(\{now\})", std::to_string(*now));
      RE2::Replace(&words, R"(\{less\})",
                   std::to_string(std::max<std::int64_t>(1, std::min(*now - 1, *now * 3 / 4))));
    }
    if (RE2::Replace(&fix, row.text("pattern"), words)) break;
  }
  return fix;
}

}  // namespace trainpace
