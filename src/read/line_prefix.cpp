#include "read/line_prefix.hpp"

#include <chrono>
#include <cmath>

#include "catalog/pattern.hpp"
#include "model/text.hpp"
#include "read/numbers.hpp"

namespace trainpace {
namespace {

constexpr double kDay = 86400;

int int_of(std::string_view digits) { return leading_number<int>(digits).value_or(0); }

std::optional<double> day_number(const Timestamp& time, bool is_month_first) {
  using std::chrono::day;
  using std::chrono::month;
  is_month_first |= time.is_month_first;
  // Any leap year will do for a date that has none.
  const std::chrono::year_month_day date{
      std::chrono::year(time.year == 0 ? 2000 : time.year),
      month(static_cast<unsigned>(is_month_first ? time.first : time.second)),
      day(static_cast<unsigned>(is_month_first ? time.second : time.first))};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

void read_date(std::string_view date, Timestamp& time) {
  static const Pattern kNumbers = compile_pattern(R"((\d+)\D(\d+)(?:\D+(\d+))?)");
  constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdec";
  if (date.empty()) return;
  if (date.size() == 5 && is_letter(date.front()) && is_digit(date[1])) {
    time = {.first = int_of(date.substr(1, 2)), .second = int_of(date.substr(3)), .is_month_first = true};
  } else if (const auto* name = std::ranges::find_if(date, is_letter); name != date.end()) {
    const std::string month = lowercase(date.substr(static_cast<std::size_t>(name - date.begin()), 3));
    const std::size_t year = std::min(date.rfind(" 20"), date.rfind("-20"));
    time = {
        .year = year != std::string_view::npos && date.size() - year == 5 ? int_of(date.substr(year + 1)) : 0,
        .first = static_cast<int>(std::min(kMonths.find(month), kMonths.size()) / 3) + 1,
        .second = int_of(date.substr(date.find_first_of("0123456789"))),
        .is_month_first = true};
  } else if (const auto groups = search(date, kNumbers)) {
    const Groups& parts = *groups;
    const bool year_leads = parts[1].size() == 4 || (parts[3].size() == 2 && date[2] == '-');
    time = {.year = int_of(parts[year_leads ? 1 : 3]),
            .first = int_of(parts[year_leads ? 2 : 1]),
            .second = int_of(parts[year_leads ? 3 : 2]),
            .is_month_first = year_leads};
  }
}

struct FoundTimestamp {
  Timestamp time;
  std::string_view text;
};

std::optional<FoundTimestamp> find_timestamp(std::string_view text) {
  static const Pattern kTimestamp = compile_pattern(
      R"((?:(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?(?:[-/.]\d{2,4})?|\b[IWEV]\d{4}|)"
      R"((?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* +\d\d?(?:,? \d{4})?|\d\d?[ /-][A-Z][a-z]{2,8}[ /-]\d{4})(?:,? +\[?|[T_:-]))?)"
      R"((\d\d?):(\d\d):(\d\d)(?:[.,-](\d{1,9}))?(?: ?([AaPp])[Mm]\b)?(?:Z|[+-]\d\d:?\d\d\b| UTC)?)");
  const auto groups = search(text, kTimestamp);
  if (!groups) return std::nullopt;
  const Groups& parts = *groups;
  Timestamp time;
  read_date(parts[1], time);
  int hour = int_of(parts[2]);
  if (!parts[6].empty()) hour = (hour % 12) + (lowercase(parts[6]) == "p" ? 12 : 0);
  time.resolution = std::pow(10, -static_cast<double>(parts[5].size()));
  time.second_of_day =
      (hour * 3600.0) + (int_of(parts[3]) * 60) + int_of(parts[4]) + (int_of(parts[5]) * time.resolution);
  return FoundTimestamp{.time = time, .text = parts[0]};
}

bool take_rank(PrefixedLine& line) {
  static const Pattern kRank = compile_pattern(
      R"((?i)^ *(?:\[(?:rank|default|gpu|device|process)[ :=_]*(\d+)(?:/\d+)?\]:?|\[\d+,(\d+)\]<std\w+>:|rank[ :=]*(\d+) ?[:|]|\([\w.]+ pid=\d+[^)]*\)|[a-z][\w.-]*\d:(?: \[| \{| $)) ?)");
  const auto groups = search(line.text, kRank);
  if (!groups) return false;
  for (const std::string_view digits : {(*groups)[1], (*groups)[2], (*groups)[3]}) {
    if (!digits.empty()) line.rank = count_of(digits);
  }
  // pdsh's "node1: " is told from a key by the bracket that follows, which stays.
  const std::string_view whole = (*groups)[0];
  const std::size_t bracket = line.rank ? std::string_view::npos : whole.rfind(": ");
  line.text.remove_prefix(bracket == std::string_view::npos ? whole.size() : bracket + 2);
  return true;
}

// A timestamp counts if it has a year, or if nothing but brackets and a level come before it.
bool take_timestamp(PrefixedLine& line) {
  static const Pattern kLead = compile_pattern(
      R"(^[\s\[(<]*(?:(?:\[?[A-Z]+(?:\|[\w.:]+)?\]?|NeMo [IWE]|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[a-z][\w.-]*\])[\s:|\[-]*)?$)");
  static const Pattern kTail = compile_pattern(R"(^(?:[\])>]|[^\[\]]{0,40}\]:?)?(?::| >>| -| \|)?[ \t]?)");
  constexpr std::size_t kSearched = 400;
  if (line.text.substr(0, kSearched).find(':') == std::string_view::npos) return false;
  const auto found = find_timestamp(line.text.substr(0, kSearched));
  if (!found) return false;
  const std::string_view lead = line.text.substr(0, start_of(found->text, line.text));
  if (!contains_match(lead, kLead)) {
    if (found->time.year != 0) line.time = found->time;
    return false;
  }
  line.time = found->time;
  line.text.remove_prefix(end_of(found->text, line.text));
  // C's ctime puts the year last.
  static const Pattern kYear = compile_pattern(R"(^ 20\d\d(?:$|[ \]:]))");
  if (is_letter(found->text.front()) && contains_match(line.text, kYear)) line.text.remove_prefix(5);
  // The rest of a bracket is the logger's name. Without an open one, a later bracket is part of the message.
  const bool is_open = lead.rfind('[') != std::string_view::npos &&
                       (lead.rfind(']') == std::string_view::npos || lead.rfind(']') < lead.rfind('['));
  static const Pattern kPlainTail =
      compile_pattern(R"(^(?:[)>]| +\d+ [\w./]+:\d+\])?(?::| >>| -| \|)?[ \t]?)");
  line.text.remove_prefix(search(line.text, is_open ? kTail : kPlainTail).value().front().size());
  return true;
}

bool take_level(PrefixedLine& line) {
  static const Pattern kLevel = compile_pattern(
      R"(^(?:\[[a-z_][\w.:]*\])? ?(?:[\w.]+(?: - |\t| \| ))?\[?(?:INFO|WARN(?:ING)?|DEBUG|ERROR)\b(?:\|[\w.:]+)?\]?(?::[\w.]+:| +- [\w.]+ -| +\| [\w.:<>]+ -| +[-|]|:)?[ \t]?)");
  const auto groups = search(line.text, kLevel);
  if (groups) line.text.remove_prefix(groups->front().size());
  return groups.has_value();
}

}  // namespace

Timestamp Timestamp::from_unix(double seconds) {
  const double days = std::floor(seconds / kDay);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(static_cast<int>(days)))};
  return {.second_of_day = seconds - (days * kDay),
          .year = static_cast<int>(date.year()),
          .first = static_cast<int>(static_cast<unsigned>(date.month())),
          .second = static_cast<int>(static_cast<unsigned>(date.day())),
          .is_month_first = true,
          .resolution = seconds == std::floor(seconds) ? 1 : 1e-3};
}

double seconds_between(const Timestamp& earlier, const Timestamp& later) {
  const double within_day = later.second_of_day - earlier.second_of_day;
  std::optional<double> closest;
  for (const bool is_month_first : {true, false}) {
    const auto from = day_number(earlier, is_month_first);
    const auto to = day_number(later, is_month_first);
    if (!from || !to) continue;
    // Dates without a year are put in 2000, but most years have no day after this one.
    constexpr double kFebruary28 = 11015;
    const bool skips_leap_day = later.year == 0 && *from == kFebruary28 && *to == kFebruary28 + 2;
    const double seconds = ((*to - *from - (skips_leap_day ? 1 : 0)) * kDay) + within_day;
    if (!closest || std::abs(seconds) < std::abs(*closest)) closest = seconds;
  }
  // Without a year or a date, a large step back is the turn of the year, or midnight.
  constexpr double kYear = 366 * kDay;
  if (closest) return later.year == 0 && *closest < -kYear / 2 ? *closest + kYear : *closest;
  return within_day < -kDay / 4 ? within_day + kDay : within_day;
}

std::optional<Timestamp> timestamp_in(std::string_view text) {
  const auto found = find_timestamp(text);
  return found ? std::optional(found->time) : std::nullopt;
}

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
  return result;
}

}  // namespace trainpace
