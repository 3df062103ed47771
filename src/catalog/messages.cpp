#include "catalog/messages.hpp"

#include "base/text.hpp"
#include "catalog/remarks.hpp"
#include "catalog/table.hpp"

namespace trainpace::inline catalog {
namespace {

std::vector<Table> rows() {
  std::vector<Table> all = Table::load("messages").rows("message");
  std::ranges::move(Table::load("remarks").rows("message"), std::back_inserter(all));
  return all;
}

// A row without the key gets a pattern that never matches, so that pattern and row indices agree.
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

using Terms = std::vector<std::string>;

// The ways in which each row may be said. All the terms of a way have to be in one sentence.
std::vector<std::vector<Terms>> ways_to_say() {
  std::vector<std::vector<Terms>> ways;
  for (const Table& row : rows()) {
    std::vector<Terms>& own = ways.emplace_back();
    for (const std::string& way : row.texts("said")) {
      Terms& terms = own.emplace_back();
      for (const std::string_view term : split(way, '+')) {
        if (terms.emplace_back(trimmed(term)) != "slowness" && !is_known_term(terms.back()))
          throw std::logic_error("remarks.toml has the unknown term " + terms.back());
      }
    }
  }
  return ways;
}

}  // namespace

const std::vector<MessageKind>& message_kinds() {
  static const auto kKinds = [] {
    std::vector<MessageKind> kinds;
    for (const Table& row : rows()) {
      kinds.push_back(
          {.id = MessageId::named(row.text("id")),
           .rule = row.has("rule") ? std::optional(FindingId::named(row.text("rule"))) : std::nullopt,
           .confidence = row.choice<Confidence>("confidence", {"possible", "likely", "measured"}),
           .title = row.text_or("title", ""),
           .means = row.text_or("means", ""),
           .changes = row.texts("changes"),
           .fix = row.text_or("fix", ""),
           .harmless = row.text_or("harmless", ""),
           .unless = message_ids(row.texts("unless")),
           .only_with = message_ids(row.texts("only_with")),
           .least_count = static_cast<std::int64_t>(row.number("least_count").value_or(1)),
           .needs_gpu = row.flag("needs_gpu"),
           .is_phrase = row.flag("phrase") || row.has("said"),
           .is_remark = row.has("said") || row.has("title"),
           .is_last_resort = row.flag("last_resort"),
           .pattern = row.text_or("pattern", "").empty() ? nullptr : deferred_pattern(row.text("pattern")),
           .except = row.has("except") ? row.pattern("except") : nullptr});
      std::ranges::transform(row.texts("doubts"), std::back_inserter(kinds.back().doubts), FindingId::named);
    }
    return kinds;
  }();
  return kKinds;
}

std::vector<const MessageKind*> message_kinds_of_line(std::string_view line) {
  static const PatternSet kPatterns = patterns_under("pattern");
  std::vector<const MessageKind*> kinds = kinds_at(kPatterns.matching(line));
  std::erase_if(kinds,
                [&](const MessageKind* kind) { return kind->except && contains_match(line, kind->except); });
  const bool is_explained = std::ranges::any_of(kinds, [](const MessageKind* kind) {
    return !kind->is_last_resort && !kind->is_phrase && kind->id != "exception";
  });
  std::erase_if(kinds, [&](const MessageKind* kind) { return kind->is_last_resort && is_explained; });
  return kinds;
}

std::vector<const MessageKind*> message_kinds_of_terms(std::set<std::string> terms) {
  static const auto kWays = ways_to_say();
  static const Terms kSlowness = Table::load("remarks").texts("slowness");
  const auto is_said = [&](const std::string& term) { return terms.contains(term); };
  if (std::ranges::any_of(kSlowness, is_said)) terms.insert("slowness");
  std::vector<const MessageKind*> kinds;
  for (std::size_t row = 0; row < kWays.size(); ++row) {
    if (std::ranges::any_of(kWays[row], [&](const Terms& way) { return std::ranges::all_of(way, is_said); }))
      kinds.push_back(&message_kinds()[row]);
  }
  return kinds;
}

std::vector<const MessageKind*> message_kinds_of_setting(std::string_view canonical) {
  static const PatternSet kPatterns = patterns_under("setting");
  return kinds_at(kPatterns.matching(canonical));
}

const KnownMessage* message_of(const Run& run, MessageId id) {
  const KnownMessage* found = nullptr;
  for (const KnownMessage& each : run.messages) {
    if (each.id == id && (found == nullptr || found->is_only_mentioned() || !each.is_only_mentioned()))
      found = &each;
  }
  return found;
}

bool has_any_message(const Run& run, const std::vector<MessageId>& ids) {
  return std::ranges::any_of(ids, [&](MessageId id) { return has_message(run, id); });
}

std::vector<MessageId> message_ids(const std::vector<std::string>& names) {
  std::vector<MessageId> ids;
  std::ranges::transform(names, std::back_inserter(ids), MessageId::named);
  return ids;
}

}  // namespace trainpace::inline catalog
