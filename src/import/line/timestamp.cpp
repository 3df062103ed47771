#include "import/line/timestamp.hpp"

#include <date/date.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <vector>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace trainpace::inline importing {
namespace {

constexpr double kHour = 3600;
constexpr double kDay = 24 * kHour;
// Any leap year will do for a date that has none.
constexpr std::string_view kSomeYear = "-2000";

int int_of(std::string_view digits) { return leading_number<int>(digits).value_or(0); }

struct DateForm {
  Pattern shape;                       // with '-' for every separator
  std::array<const char*, 3> formats;  // one for each of a Timestamp's days
  bool has_year = true;
};

const std::vector<DateForm>& date_forms() {
  const auto always = [](const char* shape, const char* format, bool has_year = true) {
    return DateForm{
        .shape = compile_pattern(shape), .formats = {format, format, format}, .has_year = has_year};
  };
  static const std::vector kForms{
      always(R"(^\d{4}-\d+-\d+$)", "%Y-%m-%d"),
      always(R"(^\d{4}-[A-Z]\w+-\d+$)", "%Y-%b-%d"),
      always(R"(^\d{8}$)", "%4Y%2m%2d"),
      always(R"(^[A-Z]\w+-\d+-\d{4}$)", "%b-%d-%Y"),
      always(R"(^\d+-[A-Z]\w+-\d{4}$)", "%d-%b-%Y"),
      always(R"(^[A-Z]\w+-\d+$)", "%b-%d-%Y", false),
      always(R"(^\d+-[A-Z]\w+$)", "%d-%b-%Y", false),
      always(R"(^\d{4}$)", "%2m%2d-%Y", false),
      DateForm{.shape = compile_pattern(R"(^\d+-[A-Z]\w+-\d\d$)"),
               .formats = {nullptr, "%d-%b-%y", "%y-%b-%d"}},
      DateForm{.shape = compile_pattern(R"(^\d+-\d+-\d{4}$)"), .formats = {"%m-%d-%Y", "%d-%m-%Y", nullptr}},
      DateForm{.shape = compile_pattern(R"(^\d+-\d+-\d\d$)"),
               .formats = {"%m-%d-%y", "%d-%m-%y", "%y-%m-%d"}},
      DateForm{.shape = compile_pattern(R"(^\d+-\d+$)"),
               .formats = {"%m-%d-%Y", "%d-%m-%Y", nullptr},
               .has_year = false}};
  return kForms;
}

Timestamp parse_date(std::string text) {
  static const Pattern kSeparator = compile_pattern("[^A-Za-z0-9]+");
  replace_all(text, kSeparator, "-");
  if (text.ends_with('-')) text.pop_back();
  // glog puts the level's letter before the month and the day.
  if (text.size() == 5 && is_letter(text[0]) && is_digit(text[1])) text.erase(0, 1);
  const auto form = std::ranges::find_if(
      date_forms(), [&](const DateForm& each) { return contains_match(text, each.shape); });
  Timestamp time;
  if (form == date_forms().end()) return time;
  if (!form->has_year) text += kSomeYear;
  for (std::size_t way = 0; way < time.days.size(); ++way) {
    std::istringstream stream(text);
    stream.imbue(std::locale::classic());
    date::year_month_day day{};
    if (form->formats.at(way) == nullptr || !date::from_stream(stream, form->formats.at(way), day) ||
        !day.ok())
      continue;
    time.days.at(way) = date::sys_days(day).time_since_epoch().count();
    time.has_year = form->has_year;
  }
  return time;
}

// The last date is cached, because a log repeats it on thousands of lines.
const Timestamp& date_of(std::string_view text) {
  thread_local std::string known_text;
  thread_local Timestamp known;
  if (text != known_text) {
    known_text = text;
    known = parse_date(known_text);
  }
  return known;
}

std::optional<int> offset_of(std::string_view zone) {
  if (zone.empty()) return std::nullopt;
  if (!is_digit(zone.back())) return 0;
  const std::string_view digits = zone.substr(zone.find_first_of("+-") + 1);
  const int seconds = (int_of(digits.substr(0, 2)) * 3600) + (int_of(digits.substr(digits.size() - 2)) * 60);
  return zone.find('-') == std::string_view::npos ? seconds : -seconds;
}

// Every country that changes its clocks does so at a weekend in spring or autumn.
bool may_change_summer_time(const Timestamp& time) {
  const auto fits = [&](const std::optional<int>& day) {
    if (!day) return false;
    const date::sys_days when{date::days(*day)};
    const auto month = static_cast<unsigned>(date::year_month_day(when).month());
    const bool is_weekend = !time.has_year || date::weekday(when).iso_encoding() >= 5;
    return is_weekend && (month == 3 || month == 4 || (month >= 9 && month <= 11));
  };
  return std::ranges::any_of(time.days, fits) || time.days == Timestamp().days;
}

}  // namespace

Timestamp Timestamp::from_unix(double seconds) {
  const double days = std::floor(seconds / kDay);
  const auto day = static_cast<int>(days);
  return {.second_of_day = seconds - (days * kDay),
          .days = {day, day, day},
          .has_year = true,
          .utc_offset_seconds = 0,
          .resolution = seconds == std::floor(seconds) ? 1 : 1e-3};
}

bool may_hold_a_clock(std::string_view text) {
  for (std::size_t at = text.find(':', 1); at < text.size() - 1; at = text.find(':', at + 1)) {
    if (is_digit(text[at - 1]) && is_digit(text[at + 1])) return true;
  }
  return false;
}

std::optional<FoundTimestamp> find_timestamp(std::string_view text) {
  static const std::string kMonth = "(?i:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
  static const Pattern kTimestamp = compile_pattern(
      R"((?:(\d{4}[\x80-\xff]{3} ?\d\d?[\x80-\xff]{3} ?\d\d?[\x80-\xff]{3}|\d{4}[-/.]\d\d?[-/.]\d\d?|\b20\d{6}|\d{4}[-/ ])" +
      kMonth + R"([-/ ]\d\d?|\d\d?[-/ ])" + kMonth +
      R"((?:[-/ ](?:\d{4}|\d\d))?|\d\d?[-/.]\d\d?(?:[-/.]\d{2,4})?|\b[IWEV]\d{4}|\b)" + kMonth +
      R"((?: +|[-/])\d\d?(?:(?:,? |[-/])\d{4})?)(?:,? +\[?|[T_:-]))?)"
      R"((\d\d?):(\d\d):(\d\d)(?:[.,-](\d{1,9}))?(?: ?([AaPp])[Mm]\b)?(Z| ?[+-][01]\d:?(?:00|30|45)\b| UTC| GMT)?)");
  // This form is used in file names, which cannot hold colons.
  static const Pattern kWithoutColons = compile_pattern(
      R"((20\d\d[-_]?[01]\d[-_]?[0-3]\d)[T_ -]?([0-2]\d)[-._]?([0-5]\d)[-._]?([0-5]\d)(?:[.,](\d{1,9}))?()(Z)?\b)");
  auto groups = may_hold_a_clock(text) ? search(text, kTimestamp) : std::nullopt;
  // A file name with a date may appear anywhere in a line, so this form counts only at the line's start.
  constexpr std::size_t kStart = 12;
  const bool has_year = text.substr(0, kStart + 1).find("20") != std::string_view::npos;
  if (const auto compact = has_year ? search(text.substr(0, 4 * kStart), kWithoutColons) : std::nullopt;
      compact && start_of(compact->front(), text) <
                     (groups ? std::min(kStart, start_of(groups->front(), text)) : kStart))
    groups = compact;
  if (!groups) return std::nullopt;
  const Groups& parts = *groups;
  Timestamp time = parts[1].empty() ? Timestamp{} : date_of(parts[1]);
  int hour = int_of(parts[2]);
  if (!parts[6].empty()) hour = (hour % 12) + (lowercase(parts[6]) == "p" ? 12 : 0);
  time.may_be_afternoon = parts[6].empty() && hour >= 1 && hour <= 12;
  time.utc_offset_seconds = offset_of(parts[7]);
  time.resolution = std::pow(10, -static_cast<double>(parts[5].size()));
  time.second_of_day =
      (hour * kHour) + (int_of(parts[3]) * 60) + int_of(parts[4]) + (int_of(parts[5]) * time.resolution);
  return FoundTimestamp{.time = time, .text = parts[0]};
}

std::optional<Timestamp> timestamp_in(std::string_view text) {
  const auto found = find_timestamp(text);
  return found ? std::optional(found->time) : std::nullopt;
}

double seconds_between(const Timestamp& earlier, const Timestamp& later) {
  double within_day = later.second_of_day - earlier.second_of_day;
  if (earlier.utc_offset_seconds && later.utc_offset_seconds)
    within_day -= *later.utc_offset_seconds - *earlier.utc_offset_seconds;
  std::optional<double> closest;
  for (std::size_t way = 0; way < later.days.size(); ++way) {
    const std::optional<int>& from = earlier.days.at(way);
    const std::optional<int>& to = later.days.at(way);
    if (!from || !to) continue;
    // Dates without a year are placed in 2000, a leap year, but most years have no 29 February.
    constexpr int kFebruary28 = 11015;
    const bool skips_leap_day = !later.has_year && *from == kFebruary28 && *to == kFebruary28 + 2;
    double seconds = ((*to - *from - (skips_leap_day ? 1 : 0)) * kDay) + within_day;
    // Without a year, a large step back is the turn of the year.
    constexpr double kYear = 366 * kDay;
    if (!later.has_year && seconds < -kYear / 2) seconds += kYear;
    if (!closest || std::abs(seconds) < std::abs(*closest)) closest = seconds;
  }
  // Without a date, a large step back means that midnight has passed.
  return closest.value_or(within_day < -kDay / 4 ? within_day + kDay : within_day);
}

double possible_clock_jump(const Timestamp& earlier, const Timestamp& later) {
  if (earlier.utc_offset_seconds && later.utc_offset_seconds) return 0;
  const auto is_at_twelve = [](const Timestamp& time) { return time.second_of_day >= 12 * kHour; };
  if (earlier.may_be_afternoon && later.may_be_afternoon && is_at_twelve(earlier) != is_at_twelve(later))
    return 12 * kHour;
  // Clocks are changed between midnight and four.
  const double seconds = std::max(0.0, seconds_between(earlier, later));
  const bool spans_the_night = later.second_of_day - seconds < 4 * kHour;
  return spans_the_night && may_change_summer_time(later) ? kHour : 0;
}

}  // namespace trainpace::inline importing
