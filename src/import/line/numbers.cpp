#include "import/line/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.hpp"

namespace trainpace::inline importing {
namespace {

char at(std::string_view text, std::size_t index) { return index < text.size() ? text[index] : '\0'; }

std::size_t digits_from(std::string_view text, std::size_t index) {
  const std::size_t first = index;
  while (is_digit(at(text, index))) ++index;
  return index - first;
}

std::optional<Number> special_at(std::string_view text, std::size_t sign) {
  const std::string word = lowercase(text.substr(sign, 3));
  const std::size_t length = sign + (lowercase(text.substr(sign, 8)) == "infinity" ? 8 : 3);
  if ((word != "nan" && word != "inf") || is_letter(at(text, length)) || at(text, length) == '_')
    return std::nullopt;
  using Limits = std::numeric_limits<double>;
  return Number{.value = word == "nan" ? Limits::quiet_NaN() : Limits::infinity(), .length = length};
}

std::size_t exponent_from(std::string_view text, std::size_t index) {
  if (at(text, index) != 'e' && at(text, index) != 'E') return 0;
  const std::size_t sign = at(text, index + 1) == '-' || at(text, index + 1) == '+' ? 1 : 0;
  const std::size_t digits = digits_from(text, index + 1 + sign);
  return digits == 0 ? 0 : 1 + sign + digits;
}

// "1:02:03.5" or "53:16".
std::optional<Duration> clock_at(std::string_view text) {
  std::size_t end = digits_from(text, 0);
  constexpr std::size_t kMostDigits = 9;
  if (end == 0 || end > kMostDigits) return std::nullopt;
  Duration duration{.seconds = leading_number<double>(text.substr(0, end)).value_or(0)};
  int parts = 1;
  for (; parts < 3 && at(text, end) == ':' && digits_from(text, end + 1) == 2; ++parts, end += 3)
    duration.seconds = (duration.seconds * 60) + leading_number<double>(text.substr(end + 1, 2)).value_or(0);
  if (parts == 1) return std::nullopt;
  if (const std::size_t fraction = at(text, end) == '.' ? digits_from(text, end + 1) : 0; fraction > 0) {
    duration.seconds += leading_number<double>(text.substr(end, fraction + 1)).value_or(0);
    duration.resolution = std::pow(10, -static_cast<double>(fraction));
    end += fraction + 1;
  }
  duration.length = end;
  return duration;
}

// "3m" or "4.2 sec".
std::optional<Duration> quantity_at(std::string_view text, double& unit_seconds) {
  const auto number = is_digit(at(text, 0)) ? number_at(text) : std::nullopt;
  constexpr double kLargest = 1e12;
  if (!number || number->value >= kLargest) return std::nullopt;
  const std::size_t first = number->length + (at(text, number->length) == ' ' ? 1 : 0);
  std::size_t end = first;
  while (is_letter(at(text, end))) ++end;
  const auto unit = seconds_in_unit(text.substr(first, end - first));
  // In "5 s/it", "3 min_lr" and "7 ms: 2" the letters belong to what follows.
  const bool is_label = first > number->length && (at(text, end) == '=' || at(text, end) == ':');
  if (!unit || at(text, end) == '/' || at(text, end) == '_' || is_label) return std::nullopt;
  unit_seconds = *unit;
  // In "1,234 ms" the comma separates thousands, since nobody prints milliseconds to three decimals.
  const double value = *unit < 1 ? number->value : number->as_measure();
  return Duration{.seconds = value * *unit, .length = end, .resolution = number->resolution * *unit};
}

}  // namespace

std::optional<std::int64_t> Number::as_count() const {
  constexpr double kLargest = 1e12;
  if (!(value >= 0 && value < kLargest) || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::optional<Number> number_at(std::string_view text) {
  const std::size_t sign = at(text, 0) == '-' ? 1 : 0;
  const std::size_t leading = digits_from(text, sign);
  if (leading == 0 && !(at(text, sign) == '.' && is_digit(at(text, sign + 1)))) return special_at(text, sign);

  std::size_t end = sign + leading;
  int groups = 0;
  const bool may_have_groups = leading >= 1 && leading <= 3 && at(text, sign) != '0';
  for (; may_have_groups && at(text, end) == ',' && digits_from(text, end + 1) == 3; end += 4) ++groups;
  const std::size_t point = end;
  const std::size_t after = digits_from(text, end + 1);
  // In "10,0.5" the comma only separates.
  const bool is_decimal_comma = at(text, end) == ',' && groups == 0 &&
                                !(at(text, end + 1 + after) == '.' && is_digit(at(text, end + 2 + after)));
  const std::size_t fraction = at(text, end) == '.' || is_decimal_comma ? after : 0;
  if (fraction > 0) end += fraction + 1;
  const std::size_t exponent = exponent_from(text, end);
  end += exponent;

  std::string_view plain = text.substr(0, end);
  std::string without_commas;
  if (groups > 0 || (fraction > 0 && is_decimal_comma)) {
    without_commas = plain;
    if (fraction > 0) without_commas[point] = '.';
    std::erase(without_commas, ',');
    plain = without_commas;
  }
  const auto value = leading_number<double>(plain);
  if (!value) return std::nullopt;
  Number number{.value = *value, .length = end, .is_whole = fraction == 0 && exponent == 0};
  if (fraction > 0 && exponent == 0) number.resolution = std::pow(10, -static_cast<double>(fraction));
  if (groups == 1 && fraction == 0) number.with_decimal_comma = *value / 1000;
  return number;
}

std::optional<std::int64_t> count_of(std::string_view text) {
  const auto number = number_at(trimmed(text));
  return number ? number->as_count() : std::nullopt;
}

std::optional<double> measure_of(std::string_view text) {
  const auto number = number_at(trimmed(text));
  return number ? std::optional(number->as_measure()) : std::nullopt;
}

std::optional<Duration> duration_at(std::string_view text) {
  std::optional<Duration> total;
  double last_unit = std::numeric_limits<double>::infinity();
  for (std::size_t start = 0; start < text.size();) {
    double unit = 0;
    constexpr double kDay = 86400;
    auto part = last_unit >= kDay ? clock_at(text.substr(start)) : std::nullopt;
    if (!part) part = quantity_at(text.substr(start), unit);
    if (!part || unit >= last_unit) break;
    total = Duration{.seconds = total.value_or(Duration{}).seconds + part->seconds,
                     .length = start + part->length,
                     .resolution = part->resolution,
                     .is_clock = unit == 0};
    // Stop after seconds, because Keras prints a step's "2ms" right after the epoch's "4s".
    if (unit <= 1) break;
    last_unit = unit;
    start = total->length + (at(text, total->length) == ',' && unit >= kDay ? 1 : 0);
    if (at(text, start) == ' ') ++start;
  }
  return total;
}

std::optional<double> seconds_of(std::string_view text) {
  const auto duration = duration_at(trimmed(text));
  return duration ? std::optional(duration->seconds) : std::nullopt;
}

std::optional<double> seconds_in_unit(std::string_view unit) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"s", 1},
                                                                                     {"ms", 1e-3},
                                                                                     {"us", 1e-6},
                                                                                     {"sec", 1},
                                                                                     {"secs", 1},
                                                                                     {"second", 1},
                                                                                     {"seconds", 1},
                                                                                     {"msec", 1e-3},
                                                                                     {"millisecond", 1e-3},
                                                                                     {"milliseconds", 1e-3},
                                                                                     {"m", 60},
                                                                                     {"min", 60},
                                                                                     {"mins", 60},
                                                                                     {"minute", 60},
                                                                                     {"minutes", 60},
                                                                                     {"h", 3600},
                                                                                     {"hr", 3600},
                                                                                     {"hrs", 3600},
                                                                                     {"hour", 3600},
                                                                                     {"hours", 3600},
                                                                                     {"d", 86400},
                                                                                     {"day", 86400},
                                                                                     {"days", 86400}});
  // A lone capital is a size or a name: "3961M", "3D".
  const std::string word = unit.size() == 1 ? std::string(unit) : lowercase(unit);
  const auto* found = std::ranges::find(kUnits, word, [](const auto& each) { return each.first; });
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> mebibytes_in_unit(std::string_view unit) {
  const std::string word = lowercase(unit);
  const std::size_t power = word.empty() ? std::string::npos : std::string_view("bkmgt").find(word.front());
  if (power == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(word).substr(1);
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib" && rest != "o") return std::nullopt;
  return std::pow(1024, static_cast<double>(power) - 2);
}

}  // namespace trainpace::inline importing
