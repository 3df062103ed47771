#include "catalog/gpus.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/cards.hpp"
#include "catalog/table.hpp"

namespace trainpace::inline catalog {
namespace {

const Table& gpu_table() {
  static const Table kTable = Table::load("gpus");
  return kTable;
}

// Spells each word as the table does. Unknown words go in capitals.
std::string respelled(std::string_view name) {
  static const std::vector<std::string> kWords = gpu_table().texts("words");
  std::vector<std::string> words;
  for (const std::string_view word : split(name, ' ')) {
    const auto known = std::ranges::find(kWords, lowercase(word), lowercase);
    std::string& spelled = words.emplace_back(known == kWords.end() ? word : *known);
    for (char& letter : spelled) {
      if (known == kWords.end() && letter >= 'a' && letter <= 'z')
        letter = static_cast<char>(letter - 'a' + 'A');
    }
  }
  return joined(words, " ");
}

std::string filled(std::string name, const Groups& groups) {
  for (std::size_t slot = name.find('$'); slot != std::string::npos; slot = name.find('$')) {
    name.replace(slot, 2, groups.at(static_cast<std::size_t>(name.at(slot + 1) - '0')));
  }
  return name;
}

}  // namespace

std::vector<GpuMention> gpus_named_in(std::string_view text) {
  static const std::vector<Table> kRows = gpu_table().rows("name");
  static const auto kPatterns = [] {
    std::vector<Pattern> patterns;
    for (const Table& row : kRows) patterns.push_back(compile_pattern("(?i)" + row.text("pattern")));
    return patterns;
  }();
  static const Pattern kCounted = gpu_table().pattern("not_before");
  std::vector<GpuMention> found;
  for (std::size_t row = 0; row < kRows.size(); ++row) {
    for (const Groups& groups : search_all(text, kPatterns[row])) {
      const std::size_t start = start_of(groups[0], text);
      const std::size_t end = end_of(groups[0], text);
      const bool is_taken = std::ranges::any_of(
          found, [&](const GpuMention& other) { return start < other.end && other.start < end; });
      if (is_taken || (kRows[row].flag("bare") && contains_match(text.substr(end), kCounted))) continue;
      found.push_back(
          {.name = respelled(filled(kRows[row].text("name"), groups)), .start = start, .end = end});
    }
  }
  std::ranges::sort(found, {}, &GpuMention::start);
  return found;
}

GpuModel gpu_model(std::string_view name) {
  static const auto kFamilies = [] {
    std::vector<std::pair<Pattern, GpuModel>> families;
    for (const Table& row : gpu_table().rows("family")) {
      families.emplace_back(deferred_pattern(row.text("pattern")),
                            GpuModel{.compute_capability = row.number("capability"),
                                     .has_tensor_cores = row.flag("tensor_cores"),
                                     .is_for_desktops = row.flag("desktop"),
                                     .has_unified_memory = row.flag("unified"),
                                     .is_beside_cpu = row.flag("beside_cpu")});
    }
    return families;
  }();

  const std::vector<GpuMention> named = gpus_named_in(name);
  GpuModel model;
  if (named.empty()) return model;
  const std::string& own = named.front().name;
  const auto family =
      std::ranges::find_if(kFamilies, [&](const auto& each) { return contains_match(own, each.first); });
  if (family != kFamilies.end()) model = family->second;
  for (const Card* version : versions_of_card(own)) {
    model.memory_gib = std::max(model.memory_gib.value_or(0), version->memory_gib);
    model.watts = std::min(model.watts.value_or(version->watts), version->watts);
  }
  return model;
}

std::string radeon_named(std::string_view id) { return gpu_table().section("radeon").text_or(id, ""); }

}  // namespace trainpace::inline catalog
