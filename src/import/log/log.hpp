// All the counters and figures of one input, gathered in one pass and in bounded memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "import/line/log_line.hpp"
#include "import/log/counter_history.hpp"
#include "import/log/named_timers.hpp"
#include "import/log/validation_spans.hpp"
#include "import/log/value_stream.hpp"

namespace trainpace::inline importing {

enum class LineForm : std::uint8_t {
  output,
  sentence,  // prose, unless more lines of the same form follow
  row,       // of a table or a metrics file
  tag,       // one TensorBoard scalar; each tag may count steps differently
};

// A line of the table of Lightning's or PyTorch's profiler.
struct ProfiledPhase {
  Position position = 0;
  Phase phase = Phase::other;
  double share = 0;
  double seconds_each = 0;
  std::int64_t calls = 0;
};

class Log {
 public:
  using Key = std::tuple<CounterKind, CounterRole, std::string, std::int64_t>;

  // Returns whether the line continued an existing counter.
  bool add(const LogLine& line, Position position, LineForm form = LineForm::output);
  void add(const ProfiledPhase& profiled);
  // Adds only the counter, of a line that has been read before.
  void add_learned(const LogLine& line, Position position);
  void add_named_timers(const LogLine& line, Position position) { named_timers_.add(line, position); }
  void note_timed_line(std::string_view text, const Timestamp& time, Position position) {
    validations_.take(text, time, position, current_.position);
  }

  void note_start(Position position);
  void note_finish(Position position) { breaks_.finish = position; }
  void note_tokens_per_step(double tokens) { tokens_per_step_ = tokens; }
  void note_prose(Position position) { breaks_.prose = position; }
  void note_other_gpu(Position position) { breaks_.other_gpu = position; }
  // The next line also represents `lines` similar ones that were skipped, and that end at `position`.
  void note_skipped(std::int64_t lines, Position position);

  [[nodiscard]] std::int64_t passes_begun() const { return passes_begun_; }
  [[nodiscard]] const std::map<Key, CounterHistory>& counters() const { return tracks_; }
  // Whether the counter falls from line to line, as it does where the newest comes first.
  [[nodiscard]] bool runs_backwards() const;
  [[nodiscard]] bool is_empty() const {
    return tracks_.empty() && streams_.empty() && losses_.empty() && timers_.empty() && profiled_.empty();
  }
  // A loss or a timer may come under several names, and this returns the values of only one.
  [[nodiscard]] std::span<const StreamPoint> values(Field field, Range range) const;
  // Each timer that has a line of its own, and no label that says what it times.
  [[nodiscard]] std::vector<std::span<const StreamPoint>> bare_timers(Range range) const;
  [[nodiscard]] const NamedTimers& named_timers() const { return named_timers_; }
  [[nodiscard]] const ValidationSpans& validations() const { return validations_; }
  [[nodiscard]] const std::vector<Position>& starts() const { return starts_; }
  [[nodiscard]] const std::vector<ProfiledPhase>& profiled() const { return profiled_; }
  [[nodiscard]] bool is_training() const {
    return current_.position > breaks_.start && current_.position > breaks_.prose;
  }
  // Whether any line has had both a data time and a step time.
  [[nodiscard]] bool has_paired_timers() const { return has_paired_timers_; }

 private:
  // The training counter's latest move. Figures on that line and on later ones belong to it.
  struct Current {
    Position position = -1;
    std::int64_t value = 0;
    double steps = 1;
    bool is_same_pass = false;
  };

  struct TimerKey {
    Field field = Field::none;
    bool is_beside_a_step = false;
    std::size_t name = 0;

    auto operator<=>(const TimerKey&) const = default;
  };

  struct RunningAverage {
    std::int64_t count = 0;
    double value = 0;

    [[nodiscard]] double sum() const { return value * static_cast<double>(count); }
  };

  CounterHistory* track_for(const LogLine& line, LineForm form);
  [[nodiscard]] CounterReading reading_of(const LogLine& line, Position position) const;
  void add_side_line(const LogLine& line, Position position, const CounterHistory& counter);
  void add_validation_loss(const LogLine& line, Position position, const Pass& pass);
  void note_move(Move move, const Segment& segment);
  void note_epoch(const CounterReading& reading, CounterKind kind);
  void add_losses(const LogLine& line, Position position, bool is_redraw, LineForm form);
  [[nodiscard]] StreamPoint point_at(Position position, double value) const;
  void add_timers(const LogLine& line, Position position);
  void add_timer(const LogLine& line, Field field, const StreamPoint& point);
  [[nodiscard]] std::span<const StreamPoint> timer_values(Field field, Range range) const;
  void learn_epoch_from_total(LogLine& line);
  bool add_line(const LogLine& line, Position position, LineForm form);
  StreamPoint timer_point(Field field, const Figure& figure, Position position);

  std::map<Key, CounterHistory> tracks_;
  std::map<Field, ValueStream> streams_;
  std::map<std::pair<Field, std::size_t>, ValueStream> losses_;  // by name, since each is a curve of its own
  // By the kind of line too: a summary of an epoch must not be averaged with the steps.
  std::map<TimerKey, ValueStream> timers_;
  NamedTimers named_timers_;
  ValidationSpans validations_;
  std::map<Field, RunningAverage> averages_;
  std::map<Field, RunningAverage> precise_averages_;  // the latest of this epoch whose rounding hid nothing
  std::vector<Position> starts_;
  std::vector<ProfiledPhase> profiled_;
  Breaks breaks_;
  Current current_;
  std::int64_t passes_begun_ = 0;
  std::int64_t readings_ = 1;  // readings that the current line represents
  std::optional<std::int64_t> heading_epoch_;
  std::optional<std::int64_t> heading_total_epochs_;
  std::optional<double> last_held_out_;
  double tokens_per_step_ = 0;
  bool has_paired_timers_ = false;
  std::pair<std::int64_t, std::int64_t> last_fraction_;
  int rising_totals_ = 0;
  std::string last_label_;  // cached with its role, since the lookup is slow
  CounterRole last_role_ = CounterRole::unknown;
};

}  // namespace trainpace::inline importing
