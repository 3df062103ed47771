#include "catalog/messages.hpp"

#include "catalog/table.hpp"

namespace trainpace {
namespace {

const std::vector<Table>& rows() {
  static const std::vector<Table> kRows = Table::load("messages").rows("message");
  return kRows;
}

// One pattern for each row, so that positions agree.
PatternSet patterns_under(std::string_view key) {
  constexpr std::string_view kNothing = R"([^\x00-\xff])";
  std::vector<std::string> patterns;
  for (const Table& row : rows()) patterns.push_back(row.text_or(key, kNothing));
  return PatternSet(patterns);
}

std::vector<const MessageKind*> kinds_at(const std::vector<int>& positions) {
  std::vector<const MessageKind*> kinds;
  kinds.reserve(positions.size());
  for (const int position : positions)
    kinds.push_back(&message_kinds().at(static_cast<std::size_t>(position)));
  return kinds;
}

}  // namespace

const std::vector<MessageKind>& message_kinds() {
  static const auto kKinds = [] {
    std::vector<MessageKind> kinds;
    for (const Table& row : rows()) {
      kinds.push_back({.id = row.text("id"),
                       .rule = row.text_or("rule", ""),
                       .confidence = row.choice<Confidence>("confidence", {"possible", "likely", "measured"}),
                       .means = row.text_or("means", ""),
                       .fix = row.text_or("fix", ""),
                       .harmless = row.text_or("harmless", ""),
                       .unless = row.texts("unless"),
                       .only_with = row.texts("only_with"),
                       .least_count = static_cast<std::int64_t>(row.number("least_count").value_or(1)),
                       .needs_gpu = row.flag("needs_gpu"),
                       .is_phrase = row.flag("phrase"),
                       .pattern = row.text_or("pattern", "").empty() ? nullptr : row.pattern("pattern")});
    }
    return kinds;
  }();
  return kKinds;
}

std::vector<const MessageKind*> message_kinds_of_line(std::string_view line) {
  static const PatternSet kPatterns = patterns_under("pattern");
  return kinds_at(kPatterns.matching(line));
}

std::vector<const MessageKind*> message_kinds_of_setting(std::string_view canonical) {
  static const PatternSet kPatterns = patterns_under("setting");
  return kinds_at(kPatterns.matching(canonical));
}

const TellingMessage* message_of(const Run& run, std::string_view id) {
  const TellingMessage* found = nullptr;
  for (const TellingMessage& each : run.messages) {
    if (each.id == id && (found == nullptr || found->is_hearsay || !each.is_hearsay)) found = &each;
  }
  return found;
}

}  // namespace trainpace
