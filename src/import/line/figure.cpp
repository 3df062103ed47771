#include "import/line/figure.hpp"

#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace trainpace::inline importing {
namespace {

constexpr double kFirstUnixTime = 1e9;  // the year 2001; from 1e12 on, it is in milliseconds

bool is_rate(Field field) {
  return field == Field::seconds_per_step || field == Field::steps_per_second ||
         field == Field::samples_per_second || field == Field::tokens_per_second;
}

bool is_counter(Field field) {
  return field == Field::step || field == Field::weak_step || field == Field::total_steps ||
         field == Field::epoch;
}

bool is_memory(Field field) { return field == Field::gpu_memory || field == Field::host_memory; }

bool is_loss(Field field) { return field >= Field::loss && field <= Field::held_out_loss_part; }

// "3.2 it/s" is a rate whatever comes before it.
LabelMeaning meaning_of(const LabelledNumber& number, const LogLine& line) {
  if (number.unit.find('/') != std::string_view::npos) {
    if (number.unit.ends_with("/min")) {
      const Field field =
          meaning_of_label(std::string(number.unit.substr(0, number.unit.size() - 3)) + "s").field;
      return {.field = is_rate(field) ? field : Field::none, .scale = 1.0 / 60};
    }
    const LabelMeaning unit = meaning_of_label(number.unit);
    return is_rate(unit.field) ? unit : LabelMeaning{};
  }
  LabelMeaning meaning = meaning_of_label(number.label);
  // After its forward and backward timers, DeepSpeed labels the optimizer's timer "step".
  const bool is_timer = number.duration || !number.number.is_whole;
  if (meaning.field == Field::step && is_timer && line.figures[Field::backward_time])
    meaning.field = Field::optimizer_time;
  // "Epoch 3 done in 34.1s", "[3m 14s] Step 198", "Epoch 3 | 34s"
  const bool is_plain = number.label.empty() ||
                        lowercase(number.label.substr(number.label.rfind(' ') + 1)) == "in" ||
                        number.label == "at" || number.label == "is";
  if (number.duration && is_plain && meaning.field == Field::none) meaning.field = Field::bare_time;
  if (meaning.field == Field::bare_time && number.duration && number.duration->is_clock &&
      lowercase(number.label).find("elapsed") != std::string::npos &&
      !lowercase(number.label).ends_with("epoch"))
    meaning.field = Field::elapsed;
  // Without a unit, a "cost" is a loss.
  if (meaning.field == Field::bare_time && !number.duration && lowercase(number.label).ends_with("cost") &&
      lowercase(number.label).find("time") == std::string::npos)
    meaning.field = Field::loss;
  if (meaning.field == Field::bare_time && number.number.value >= kFirstUnixTime)
    meaning.field = Field::wall_clock;
  return meaning;
}

std::optional<Figure> time_in(const LabelledNumber& number, const LabelMeaning& meaning,
                              std::optional<double> scale) {
  if (!number.unit.empty() || number.total) return std::nullopt;
  if (number.duration) {
    const double written = number.number.as_measure();
    Figure figure{.value = number.duration->seconds,
                  .resolution = number.duration->resolution,
                  .is_clock = number.duration->is_clock,
                  .is_in_milliseconds =
                      !number.number.is_whole && number.duration->seconds < number.number.value / 100};
    if (number.number.resolution > 0) figure.unit_seconds = figure.resolution / number.number.resolution;
    if (number.average && written > 0) figure.average = *number.average * figure.value / written;
    return figure;
  }
  // A whole number without a unit, as in "Loaded 5000" or "forward: 3", is usually not a time.
  const bool may_be_whole = meaning.field >= Field::elapsed || meaning.names_unit ||
                            number.number.value == 0 || number.number.resolution == 0 ||
                            lowercase(number.label).ends_with("time");
  if (number.number.is_whole && (!may_be_whole || number.label == "T")) return std::nullopt;
  const double unit = meaning.names_unit ? meaning.scale : scale.value_or(1);
  return Figure{.value = (unit < 1 ? number.number.value : number.number.as_measure()) * unit,
                .resolution = number.number.resolution * unit,
                .average = number.average ? std::optional(*number.average * unit) : std::nullopt,
                .unit_seconds = unit};
}

std::optional<Figure> memory_in(const LabelledNumber& number, const LabelMeaning& meaning) {
  if (number.duration || number.unit == "%") return std::nullopt;
  if (const auto unit = mebibytes_in_unit(number.unit)) {
    return Figure{.value = (*unit > 1 ? number.number.as_measure() : number.number.value) * *unit};
  }
  if (meaning.names_unit) return Figure{.value = number.number.value * meaning.scale};
  // Without a unit, a value under 200 is in GiB: no training uses under 200 MiB, and no card has 200 GiB.
  constexpr double kMostGibibytes = 200;
  return Figure{.value = number.number.value * (number.number.value < kMostGibibytes ? 1024 : 1)};
}

std::optional<Figure> count_in(const LabelledNumber& number, Field field) {
  const Number& value = number.number;
  if (field == Field::step && lowercase(number.unit) == "k")
    return Figure{.value = std::round(value.value * 1000)};
  // "step 16ms" is a time.
  const bool is_count = !number.duration && number.unit.empty();
  return is_count && (value.is_whole || field == Field::epoch ||
                      (field == Field::step && value.value == std::floor(value.value)))
             ? std::optional(Figure{.value = value.value, .resolution = value.resolution})
             : std::nullopt;
}

std::optional<Figure> figure_in(const LabelledNumber& number, const LabelMeaning& meaning,
                                std::optional<double> scale) {
  const Field field = meaning.field;
  const Number& value = number.number;
  if (is_loss(field)) {
    if (number.unit == "%") return std::nullopt;
    // Words before the last separator belong to the previous field.
    const std::string_view name = number.label.substr(number.label.find_last_of("|,") + 1);
    return Figure{.value = value.as_measure(), .name = std::hash<std::string_view>()(trimmed(name))};
  }
  // Nothing else can be negative, or longer than a few thousand years.
  constexpr double kLargest = 1e12;
  if (!(value.value >= 0 && value.value < kLargest * (field == Field::wall_clock ? 10 : 1)))
    return std::nullopt;
  if (is_time(field)) {
    std::optional<Figure> time = time_in(number, meaning, scale);
    // Only the last words are sure to be the timer's own.
    const std::size_t blank = number.label.rfind(' ', number.label.rfind(' ') - 1);
    if (!time) return std::nullopt;
    time->name = std::hash<std::string_view>()(number.label.substr(blank + 1));
    time->place = number.text.data();
    return time;
  }
  if (field == Field::mfu)
    return Figure{
        .value =
            value.as_measure() /
            (number.unit == "%" || number.label.find('%') != std::string_view::npos || value.value > 1 ? 100
                                                                                                       : 1)};
  if (is_memory(field)) return memory_in(number, meaning);
  if (is_counter(field)) return count_in(number, field);
  const double plain = field == Field::samples_per_second || field == Field::tokens_per_second ||
                               field == Field::tokens_per_step
                           ? value.value
                           : value.as_measure();
  constexpr double kSlowestRate = 1e-9;
  if (is_rate(field) && plain < kSlowestRate) return std::nullopt;
  return Figure{.value = plain * meaning.scale, .resolution = value.resolution * meaning.scale};
}

}  // namespace

bool is_time(Field field) {
  return (field >= Field::step_time && field <= Field::bare_time) || field == Field::remaining;
}

Field add_figure(const LabelledNumber& number, LogLine& line, std::optional<double> time_scale) {
  const LabelMeaning meaning = meaning_of(number, line);
  const auto figure = meaning.field == Field::none ? std::nullopt : figure_in(number, meaning, time_scale);
  if (!figure) return Field::none;
  line.has_doubtful_comma |=
      number.number.with_decimal_comma && (is_loss(meaning.field) || is_time(meaning.field));
  // A global step wins, because wandb's own "_step" only counts its rows.
  if (meaning.field == Field::step && number.label.find("global") != std::string_view::npos)
    line.figures[Field::step].reset();
  // A lone "T" is as often the total loss, so any other timer replaces it.
  if (auto& vague = line.figures[Field::bare_time];
      meaning.field == Field::bare_time && vague && vague->name == std::hash<std::string_view>()("T"))
    vague.reset();
  line.figures.add(meaning.field, *figure);
  // ESPnet's "iter_time" is the wait for the iterator, and its "train_time" is the step.
  if (number.label == "train_time" && line.figures[Field::step_time] && line.figures[Field::forward_time]) {
    line.figures[Field::data_time] = std::exchange(line.figures[Field::step_time], figure);
    line.figures[Field::bare_time].reset();
  }
  if (meaning.field == Field::wall_clock) {
    const double seconds = figure->value / (figure->value >= kFirstUnixTime * 1000 ? 1000 : 1);
    if (seconds >= kFirstUnixTime && seconds < 10 * kFirstUnixTime) line.time = Timestamp::from_unix(seconds);
    if (seconds < kFirstUnixTime) line.figures.add(Field::elapsed, *figure);
  }
  return meaning.field;
}

Field add_figure(std::string_view label, double value, LogLine& line) {
  return add_figure(
      {.label = label, .number = {.value = value, .is_whole = value == std::floor(value), .resolution = 0}},
      line);
}

}  // namespace trainpace::inline importing
