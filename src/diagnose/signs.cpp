#include "diagnose/signs.hpp"

#include <algorithm>

#include "catalog/messages.hpp"
#include "diagnose/usage.hpp"

namespace trainpace {
namespace {

bool counts(const MessageKind& kind, const Run& run) {
  const auto is_shown = [&](const std::string& id) { return has_sign(run, id); };
  return std::ranges::count(run.messages, kind.id, &TellingMessage::id) >= kind.least_count &&
         std::ranges::none_of(kind.unless, is_shown) &&
         (kind.only_with.empty() || std::ranges::any_of(kind.only_with, is_shown));
}

void add_new(std::vector<std::string>& list, const std::vector<std::string>& items) {
  for (const std::string& item : items) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

}  // namespace

std::string quoted(const TellingMessage& message) {
  return (message.origin == Origin::stated ? "stated: " : "it printed: ") + message.text;
}

void join(std::optional<Finding>& finding, std::optional<Finding> other) {
  if (!other) return;
  if (!finding || other->confidence > finding->confidence) std::swap(finding, other);
  if (!other) return;
  add_new(finding->evidence, other->evidence);
  add_new(finding->fixes, other->fixes);
}

std::optional<Finding> finding_from_messages(const Run& run, std::string_view rule, std::string_view title,
                                             double share_at_stake) {
  std::optional<Finding> finding;
  for (const MessageKind& kind : message_kinds()) {
    if (kind.rule != rule || !counts(kind, run)) continue;
    const bool may_have_no_gpu = kind.needs_gpu && main_host(run).gpus.empty();
    if (may_have_no_gpu && !run.is_from_text) continue;
    Finding own{
        .confidence = may_have_no_gpu || run.hearsay.mixes_machines || message_of(run, kind.id)->is_hearsay
                          ? Confidence::possible
                          : kind.confidence,
        .title = std::string(title),
        .summary = kind.means,
        .evidence = {quoted(*message_of(run, kind.id))},
        .share_at_stake = share_at_stake};
    if (may_have_no_gpu)
      own.evidence.emplace_back("no GPU is named; on a machine without one, this is no fault");
    if (!kind.fix.empty()) own.fixes.push_back(kind.fix);
    join(finding, std::move(own));
  }
  return finding;
}

Outcome finding_or_nothing(std::optional<Finding> finding) {
  const bool is_nothing = !finding;
  return {.finding = std::move(finding), .does_not_apply = is_nothing};
}

std::vector<std::string> harmless_explanations(const Run& run) {
  std::vector<std::string> notes;
  for (const MessageKind& kind : message_kinds()) {
    if (!kind.harmless.empty() && counts(kind, run)) notes.push_back(kind.harmless);
  }
  return notes;
}

}  // namespace trainpace
