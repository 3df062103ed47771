#include "import/line/line_prefix.hpp"

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "import/line/numbers.hpp"

namespace trainpace::inline importing {
namespace {

bool take_rank(PrefixedLine& line) {
  static const Pattern kRank = compile_pattern(
      R"((?i)^ *(?:\[(?:rank|default|gpu|device|process)[ :=_]*(\d+)(?:/\d+)?\]:?|\[\d+,(\d+)\]<std\w+>:|rank[ :=]*(\d+) ?[:|]|\([\w.]+ pid=\d+[^)]*\)|[a-z][\w.-]*[-_]\d+ +\||[a-z][\w.-]*\d:(?: \[| \{| $)) ?)");
  // Few lines have one, and a test without groups is the quicker.
  const auto groups = contains_match(line.text, kRank) ? search(line.text, kRank) : std::nullopt;
  if (!groups) return false;
  for (const std::string_view digits : {(*groups)[1], (*groups)[2], (*groups)[3]}) {
    if (!digits.empty()) line.rank = count_of(digits);
  }
  // Only the bracket after it tells pdsh's "node1: " from a key. The bracket stays in the text.
  const std::string_view whole = (*groups)[0];
  const std::size_t bracket = line.rank ? std::string_view::npos : whole.rfind(": ");
  line.text.remove_prefix(bracket == std::string_view::npos ? whole.size() : bracket + 2);
  return true;
}

// Finds a timestamp inside the message, but skips dates that give the run's start or expected end.
std::optional<Timestamp> timestamp_within(std::string_view text) {
  static const Pattern kOtherMoment = compile_pattern(
      R"((?i)\b(eta|etc|end|ends|finish\w*|complet\w*|until|start\w*|since|done)\b[\w ]{0,8}\W*$)");
  while (const auto found = find_timestamp(text)) {
    if (found->time.has_year && !contains_match(text.substr(0, start_of(found->text, text)), kOtherMoment))
      return found->time;
    text.remove_prefix(end_of(found->text, text));
  }
  return std::nullopt;
}

// A timestamp counts if it has a year, or if nothing but brackets and a level come before it.
bool take_timestamp(PrefixedLine& line) {
  static const Pattern kLead = compile_pattern(
      R"(^[\s\[(<.]*(?:(?:\[?[A-Z]+(?:\|[\w.:]+)?\]?|NeMo [IWE]|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?|[a-z][\w.-]*\])[\s:|\[-]*)?$)");
  static const Pattern kTail = compile_pattern(R"(^(?:[\])>]|[^\[\]]{0,40}\]:?)?(?::| >>| -| \|)?[ \t]?)");
  constexpr std::size_t kSearched = 400;
  const auto found = find_timestamp(line.text.substr(0, kSearched));
  if (!found) return false;
  const std::string_view lead = line.text.substr(0, start_of(found->text, line.text));
  if (!contains_match(lead, kLead)) {
    if (!line.time) line.time = timestamp_within(line.text.substr(0, kSearched));
    return false;
  }
  line.time = found->time;
  line.text.remove_prefix(end_of(found->text, line.text));
  // C's ctime puts the year last.
  static const Pattern kYear = compile_pattern(R"(^ 20\d\d(?:$|[ \]:]))");
  if (is_letter(found->text.front()) && contains_match(line.text, kYear)) line.text.remove_prefix(5);
  // If the timestamp is in brackets, the rest of them is the logger's name. Otherwise it is the message.
  const bool is_open = lead.rfind('[') != std::string_view::npos &&
                       (lead.rfind(']') == std::string_view::npos || lead.rfind(']') < lead.rfind('['));
  static const Pattern kPlainTail =
      compile_pattern(R"(^(?:[)>]| +(\d+) [\w./]+:\d+\])?(?::| >>| -| \|)?[ \t]?)");
  const Groups tail = search(line.text, is_open ? kTail : kPlainTail).value();
  if (!tail[1].empty()) line.thread = count_of(tail[1]);
  line.text.remove_prefix(tail.front().size());
  return true;
}

// "Epoch 3 completed at 10:07 PM". The past tense tells it from a time at which something will end.
std::optional<Timestamp> time_of_completion(std::string_view text) {
  static const Pattern kCompleted = compile_pattern(
      R"((?i)\d (?:completed|finished|done|ended) (?:at|@):? (\d\d?:\d\d)(:\d\d)?( ?[ap]m)?\.?$)");
  const auto groups = search(trimmed(text), kCompleted);
  if (!groups) return std::nullopt;
  const bool has_seconds = !(*groups)[2].empty();
  auto time =
      timestamp_in(std::string((*groups)[1]).append(has_seconds ? (*groups)[2] : ":00").append((*groups)[3]));
  if (time && !has_seconds) time->resolution = 60;
  return time;
}

bool take_level(PrefixedLine& line) {
  static const Pattern kLevel = compile_pattern(
      R"(^(?:\[[a-z_][\w.:]*\])? ?(?:[\w.]+(?: - |\t| \| ))?\[?(?:INFO|WARN(?:ING)?|DEBUG|ERROR)\b(?:\|[\w.:]+)?\]?(?::[\w.]+:| +- [\w.]+ -| +\| [\w.:<>]+ -| +[-|]|:)?[ \t]?)");
  const auto groups = search(line.text, kLevel);
  if (groups) line.text.remove_prefix(groups->front().size());
  return groups.has_value();
}

}  // namespace

PrefixedLine without_prefix(std::string_view line) {
  static const Pattern kQuotes = compile_pattern(R"(^(?: {0,3}>(?: |$|>+ ))+)");
  static const Pattern kCount = compile_pattern(R"(^ *(\d{1,9}): )");
  static const Pattern kUnixTime = compile_pattern(R"(^\[?(1[3-9]\d{8}(?:\.\d+)?)\]?:? )");
  PrefixedLine result{.text = line};
  const auto take = [&](const Pattern& pattern) {
    const auto groups = search(result.text, pattern);
    if (groups) result.text.remove_prefix(groups->front().size());
    return groups;
  };
  take(kQuotes);
  if (const auto groups = take(kUnixTime))
    result.time = Timestamp::from_unix(measure_of((*groups)[1]).value_or(0));
  constexpr int kMostParts = 8;
  for (int part = 0; part < kMostParts; ++part) {
    if (take_rank(result) || take_timestamp(result) || take_level(result)) {
      result.is_logged = true;
    } else if (const auto groups = result.leading_count ? std::nullopt : take(kCount)) {
      result.leading_count = count_of((*groups)[1]);
    } else {
      break;
    }
  }
  if (!result.time) result.time = time_of_completion(result.text);
  return result;
}

}  // namespace trainpace::inline importing
