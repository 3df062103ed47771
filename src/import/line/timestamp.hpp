// Dates and times of day, as logs write them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace trainpace::inline importing {

struct Timestamp {
  double second_of_day = 0;
  // Days since 1970, for each way to read the date: month first, day first, and year first. "03/04" fits two.
  std::array<std::optional<int>, 3> days;
  bool has_year = false;
  bool may_be_afternoon = false;  // its hour could be that of a 12-hour clock without "PM"
  std::optional<int> utc_offset_seconds;
  double resolution = 1;

  static Timestamp from_unix(double seconds);
};

struct FoundTimestamp {
  Timestamp time;
  std::string_view text;
};

// Whether a colon stands between two digits. This is much quicker than looking for a timestamp.
bool may_hold_a_clock(std::string_view text);

std::optional<FoundTimestamp> find_timestamp(std::string_view text);
std::optional<Timestamp> timestamp_in(std::string_view text);

// Negative if `later` is earlier. Of the ways to read two dates, it takes the one that puts them closest.
double seconds_between(const Timestamp& earlier, const Timestamp& later);

// Returns the seconds by which the clock may have jumped between the two: an hour on a night when daylight
// saving may change, twelve hours where a 12-hour clock wraps, and otherwise zero.
double possible_clock_jump(const Timestamp& earlier, const Timestamp& later);

}  // namespace trainpace::inline importing
