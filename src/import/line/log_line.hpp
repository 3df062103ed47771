// Reads one line of a training's output: its counter, if it has one, and the figures beside it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/fields.hpp"
#include "import/line/line_prefix.hpp"
#include "record/recording.hpp"

namespace trainpace::inline importing {

struct ProgressLine {
  CounterKind kind = CounterKind::bar;
  std::string_view label;  // the text before the count; for a line, with the counter's own word
  std::int64_t value = 0;
  std::optional<std::int64_t> total;
  std::optional<std::int64_t> epoch;
  std::optional<std::int64_t> total_epochs;
  std::optional<double> printed_seconds_per_step;
  bool counts_samples = false;
  bool counts_epochs = false;   // the line gives no step; its label is then "epoch"
  bool shows_no_total = false;  // the bar has no total, as opposed to one that is cut off
  bool is_sure = false;         // its form shows that it counts the training, whatever figures it has
};

struct Figure {
  double value = 0;  // in seconds or MiB, where it has a unit
  double resolution = 0;
  std::optional<double> average;  // "0.55 (12.3)"
  bool is_clock = false;          // "1:02:03"
  bool is_in_milliseconds = false;
  std::size_t name = 0;  // hash of the label, which tells loss components and timers apart
  // For a timer, where its number is in the line, which is only for comparing, and that number's unit.
  const char* place = nullptr;
  double unit_seconds = 1;
};

class Figures {
 public:
  std::optional<Figure>& operator[](Field field) { return figures_.at(static_cast<std::size_t>(field)); }
  const std::optional<Figure>& operator[](Field field) const {
    return figures_.at(static_cast<std::size_t>(field));
  }

  [[nodiscard]] std::optional<double> value(Field field) const {
    return (*this)[field] ? std::optional((*this)[field]->value) : std::nullopt;
  }
  // The first value for a field is kept, except that loss components are summed.
  void add(Field field, const Figure& figure);

 private:
  std::array<std::optional<Figure>, kFieldCount> figures_;
};

struct LogLine {
  std::optional<ProgressLine> progress;
  Figures figures;
  std::vector<std::pair<std::string_view, double>> named_timers;  // whose labels mean nothing to us
  std::optional<Timestamp> time;
  std::optional<std::int64_t> thread;
  bool has_doubtful_comma = false;  // a figure such as "1,234" was taken for 1.234

  [[nodiscard]] std::optional<double> loss() const;
  [[nodiscard]] std::optional<double> held_out_loss() const;
  // Whether it has a loss, a time or a rate, and so is more than a line with a number in it.
  [[nodiscard]] bool has_measures() const;
};

LogLine read_log_line(const PrefixedLine& prefixed);

std::optional<double> printed_seconds_per_step(const Figures& figures);

// Derives the counter and the printed rate from the figures, for a line or row that has no bar.
void complete(LogLine& line);

// The label's last few words, with numbers replaced by '#', so that all frames of one counter agree on it.
std::string stable_label(std::string_view label);

}  // namespace trainpace::inline importing
