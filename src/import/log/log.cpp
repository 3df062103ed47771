#include "import/log/log.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kMostTracks = 64;
constexpr std::size_t kMostMarks = 1000;

double rate_error_of(const Figures& figures) {
  for (const Field field : {Field::seconds_per_step, Field::steps_per_second}) {
    if (figures[field]) return figures[field]->resolution / figures[field]->value;
  }
  return 0;
}

std::string without_digits(std::string_view text) {
  std::string result(text);
  std::erase_if(result, is_digit);
  return result;
}

std::string last_word(std::string_view text) {
  while (!text.empty() && !is_letter(text.back())) text.remove_suffix(1);
  std::size_t first = text.size();
  while (first > 0 && is_letter(text[first - 1])) --first;
  return lowercase(text.substr(first));
}

CounterRole role_of(const LogLine& line, LineForm form, CounterRole of_label) {
  const ProgressLine& progress = *line.progress;
  CounterRole role = progress.counts_epochs && !(form == LineForm::tag && is_side(of_label))
                         ? CounterRole::epochs
                         : of_label;
  const bool is_bar = progress.kind == CounterKind::bar;
  // "Epoch: 45%|" counts epochs, and "Epoch 3: 45%|" steps.
  if (role == CounterRole::epochs && !progress.counts_epochs && (progress.epoch || !is_bar))
    role = CounterRole::training;
  // A learning rate and a loss mean training, even if the job is called "test".
  if (is_side(role) && line.figures[Field::learning_rate] && line.loss()) role = CounterRole::training;
  // A line with a loss is no preparation, whatever else it mentions, such as its warm-up steps.
  if (role == CounterRole::preparation && !is_bar && line.loss()) role = CounterRole::training;
  if (form == LineForm::tag && is_side(role)) role = CounterRole::validation;
  if (!is_bar && !progress.counts_epochs && !progress.is_sure && form != LineForm::row &&
      line.held_out_loss() && !line.loss())
    role = CounterRole::validation;
  return role;
}

}  // namespace

CounterHistory* Log::track_for(const LogLine& line, LineForm form) {
  const ProgressLine& progress = *line.progress;
  // The telling word may be far to the left, so the whole label is tried if its last words give no role.
  if (std::string label = without_digits(progress.label); label != last_label_) {
    last_role_ = role_of_label(stable_label(progress.label));
    if (last_role_ == CounterRole::unknown && !label.empty()) last_role_ = role_of_label(label);
    last_label_ = std::move(label);
  }
  const CounterRole role = role_of(line, form, last_role_);
  const bool is_bar = progress.kind == CounterKind::bar;

  // A bar's label may change as it goes, so bars are told apart by their total.
  std::string name;
  if (!is_bar) name = last_word(last_label_);
  if (role == CounterRole::preparation) name = last_label_;
  if (form == LineForm::sentence || form == LineForm::tag) name = last_label_;
  const bool total_may_change = progress.epoch && !progress.counts_epochs && role != CounterRole::preparation;
  Key key{progress.kind, role == CounterRole::unknown ? CounterRole::training : role, name,
          total_may_change || role == CounterRole::epochs ? 0 : progress.total.value_or(0)};
  // A bar may get its label only after its first frames.
  if (Key unlabelled{progress.kind, CounterRole::training, name, progress.total.value_or(-1)};
      is_bar && role == CounterRole::training && !tracks_.contains(key) && tracks_.contains(unlabelled) &&
      tracks_.at(unlabelled).segments.back().latest.value <= progress.value)
    key = std::move(unlabelled);
  if (tracks_.size() >= kMostTracks && !tracks_.contains(key)) {
    tracks_.erase(std::ranges::min_element(tracks_, {}, [](const auto& entry) {
      return std::pair(!is_side(entry.second.role), entry.second.segments.back().readings);
    }));
  }
  const auto [place, is_new] = tracks_.try_emplace(key);
  CounterHistory& counter = place->second;
  if (is_new || counter.role == CounterRole::unknown) {
    counter.kind = progress.kind;
    counter.role = role;
    counter.label = trimmed(last_label_);
    counter.counts_whole_run = is_bar && lowercase(last_label_).find("steps") != std::string::npos;
    counter.is_sentence = form == LineForm::sentence;
  }
  counter.counts_samples = progress.counts_samples;
  counter.shows_no_total = progress.shows_no_total;
  counter.has_measures |= line.has_measures();
  return &counter;
}

CounterReading Log::reading_of(const LogLine& line, Position position) const {
  const ProgressLine& progress = *line.progress;
  auto seconds_per_step = progress.printed_seconds_per_step;
  // A rate in tokens is the last resort, since it may be that of one GPU or of all.
  if (const auto rate = line.figures.value(Field::tokens_per_second);
      rate && tokens_per_step_ > 0 && !seconds_per_step && !line.time && !line.figures[Field::elapsed] &&
      !line.figures[Field::bare_time])
    seconds_per_step = tokens_per_step_ / *rate;
  return {.position = position,
          .value = progress.value,
          .total = progress.total,
          .epoch = progress.epoch ? progress.epoch : heading_epoch_,
          .total_epochs = progress.total_epochs ? progress.total_epochs : heading_total_epochs_,
          .has_own_epoch = progress.epoch.has_value(),
          .elapsed = line.figures[Field::elapsed],
          .bare_time = line.figures[Field::bare_time],
          .step_time = line.figures[Field::step_time],
          .time = line.time,
          .thread = line.thread,
          .seconds_per_step = seconds_per_step,
          .rate_error = rate_error_of(line.figures),
          .samples_per_second = line.figures.value(Field::samples_per_second),
          .remaining_seconds = line.figures.value(Field::remaining),
          .loss = line.loss()};
}

void Log::note_epoch(const CounterReading& reading, CounterKind kind) {
  // A bar counts the epochs that are done.
  heading_epoch_ = reading.value + (kind == CounterKind::bar ? 1 : 0);
  if (reading.total) heading_total_epochs_ = reading.total;
}

void Log::note_move(Move move, const Segment& segment) {
  if (move == Move::new_pass || move == Move::new_run) ++passes_begun_;
  // Count only real readings: the other skipped lines were redraws, or came from other ranks.
  if (move == Move::forward && !segment.increments.empty())
    readings_ = std::llround(segment.increments.back().readings);
}

// In "Batch 2/25800", what looks like the total may be what rises. The first number is then the epoch.
void Log::learn_epoch_from_total(LogLine& line) {
  ProgressLine& progress = line.progress.value();
  const std::pair fraction(progress.value, progress.total.value_or(0));
  constexpr int kEnough = 2;
  // A few aborted starts may look the same, so it takes some more lines to settle it.
  constexpr int kSettled = 6;
  if (rising_totals_ < kSettled)
    rising_totals_ = fraction.first == last_fraction_.first && fraction.second > last_fraction_.second
                         ? rising_totals_ + 1
                         : 0;
  last_fraction_ = fraction;
  if (rising_totals_ < kEnough) return;
  std::tie(progress.epoch, progress.value) = fraction;
  progress.total.reset();
}

bool Log::add(const LogLine& line, Position position, LineForm form) {
  const auto& progress = line.progress;
  if (!progress || progress->kind != CounterKind::line || progress->epoch || progress->counts_epochs ||
      form != LineForm::output || !progress->total || !line.loss())
    return add_line(line, position, form);
  LogLine learned = line;
  learn_epoch_from_total(learned);
  return add_line(learned, position, form);
}

void Log::add_learned(const LogLine& line, Position position) {
  CounterHistory& counter = tracks_[{CounterKind::line, CounterRole::training, "learned", 0}];
  counter.kind = CounterKind::line;
  counter.role = CounterRole::training;
  counter.is_learned = counter.has_measures = true;
  CounterReading reading = reading_of(line, position);
  reading.epoch = reading.total_epochs = std::nullopt;
  const auto start = std::ranges::upper_bound(starts_, position);
  counter.add(reading, {.start = start == starts_.begin() ? -1 : *std::prev(start), .progress = position});
}

bool Log::add_line(const LogLine& line, Position position, LineForm form) {
  Move move = Move::forward;
  if (line.progress) {
    CounterHistory& counter = *track_for(line, form);
    CounterReading reading = reading_of(line, position);
    if (counter.role == CounterRole::epochs) reading.epoch.reset();
    move = counter.add(reading, breaks_);
    if (move == Move::stale) return true;
    note_move(move, counter.segments.back());
    if (form == LineForm::sentence && move != Move::forward) return false;
    if (is_side(counter.role)) {
      add_side_line(line, position, counter);
      return move != Move::new_run;
    }
    const Segment& segment = counter.segments.back();
    // By itself, "epoch: 10" is a setting.
    if (counter.role == CounterRole::epochs &&
        (move != Move::new_run || reading.total || reading.time || reading.value <= 1))
      note_epoch(reading, counter.kind);
    breaks_.progress = position;
    if (move != Move::none) {
      current_ = {.position = position,
                  .value = reading.value,
                  .steps = move == Move::forward ? segment.increments.back().steps : 1,
                  .is_same_pass = move == Move::forward};
    }
  }
  add_losses(line, position, move == Move::none, form);
  if (move != Move::none || line.progress->kind != CounterKind::bar) add_timers(line, position);
  return line.progress && move != Move::new_run;
}

void Log::add_side_line(const LogLine& line, Position position, const CounterHistory& counter) {
  if (counter.role == CounterRole::validation) add_validation_loss(line, position, counter.passes.back());
  if (const auto& time = line.figures[Field::validation_time])
    add_timer(line, Field::validation_time, point_at(position, time->value));
}

// If a validation pass counts its batches, only its last loss is kept, which is their running mean.
void Log::add_validation_loss(const LogLine& line, Position position, const Pass& pass) {
  const auto loss = line.held_out_loss() ? line.held_out_loss() : line.loss();
  if (!loss) return;
  const bool goes_on = (line.progress->total || !line.held_out_loss()) &&
                       !values(Field::held_out_loss, {.first = pass.first}).empty();
  const StreamPoint point{.position = position, .value = *loss};
  goes_on ? streams_[Field::held_out_loss].replace_last(point) : streams_[Field::held_out_loss].add(point);
}

StreamPoint Log::point_at(Position position, double value) const {
  return {
      .position = position, .value = value, .weight = static_cast<double>(readings_), .readings = readings_};
}

void Log::add_losses(const LogLine& line, Position position, bool is_redraw, LineForm form) {
  StreamPoint point = point_at(position, 0);
  point.epoch = line.figures.value(Field::epoch);
  for (const Field field : {Field::loss, Field::loss_part}) {
    if (!line.figures[field]) continue;
    point.value = line.figures[field]->value;
    constexpr std::size_t kMostNames = 32;
    // On a log line, the words before "loss" vary with the layout, so only a tag's name is trusted.
    const std::pair key(field, field == Field::loss && form != LineForm::tag ? 0 : line.figures[field]->name);
    if (losses_.size() >= kMostNames && !losses_.contains(key) && key.second != 0) continue;
    ValueStream& stream = losses_[key];
    const bool has_this_step = is_redraw && !stream.within({.first = current_.position}).empty();
    has_this_step ? stream.replace_last(point) : stream.add(point);
  }
  // Lightning's bar shows the last validation's loss in every frame.
  const auto held_out = line.held_out_loss();
  const bool is_bar = line.progress && line.progress->kind == CounterKind::bar;
  const bool is_same = held_out && last_held_out_ && !std::islessgreater(*held_out, *last_held_out_) &&
                       std::isnan(*held_out) == std::isnan(*last_held_out_);
  if (!held_out || (is_same && (is_bar || (!line.progress && !point.epoch)))) return;
  last_held_out_ = held_out;
  point.value = *held_out;
  streams_[Field::held_out_loss].add(point);
}

// A line every hundred steps shows one step's time and may miss slow ones, so the running average is used.
StreamPoint Log::timer_point(Field field, const Figure& figure, Position position) {
  StreamPoint point{
      .position = position, .value = figure.value, .weight = current_.steps, .readings = readings_};
  if (!figure.average) return point;
  const RunningAverage now{.count = current_.value + 1, .value = *figure.average};
  const RunningAverage before = std::exchange(averages_[field], now);
  const auto count = static_cast<double>(now.count);
  if (current_.is_same_pass && now.count > before.count + readings_ && before.count > 0) {
    const double added = now.sum() - before.sum();
    RunningAverage& precise = precise_averages_[field];
    if (figure.resolution * count <= 0.1 * std::max(added, now.value * current_.steps)) {
      precise = now;
      point.value = std::max(0.0, added / current_.steps);
    } else {
      // The steps up to the last precise line have been counted, and the epoch's slow start with them.
      point.value = std::max(0.0, (now.sum() - precise.sum()) / static_cast<double>(std::max<std::int64_t>(
                                                                    1, now.count - precise.count)));
    }
  } else if (!current_.is_same_pass) {
    precise_averages_.erase(field);
    // The average includes the epoch's first batch, which may have taken a minute.
    constexpr double kStartUpSeconds = 60;
    const double without_start = now.value - (kStartUpSeconds / count);
    if (without_start > figure.value) point = {.position = position, .value = without_start, .weight = count};
  }
  return point;
}

void Log::add_timer(const LogLine& line, Field field, const StreamPoint& point) {
  constexpr std::size_t kMostTimers = 96;
  const TimerKey key{.field = field,
                     .is_beside_a_step = line.progress && !line.progress->counts_epochs,
                     .name = line.figures[field].value().name};
  if (timers_.size() < kMostTimers || timers_.contains(key)) timers_[key].add(point);
}

// A timer beside the steps wins. Of two that come about as often, the larger includes the other.
std::span<const StreamPoint> Log::timer_values(Field field, Range range) const {
  std::span<const StreamPoint> best;
  std::pair<bool, double> most;
  for (const auto& [key, stream] : timers_) {
    const std::span<const StreamPoint> own = key.field == field ? stream.within(range) : best.first(0);
    std::pair merit(key.is_beside_a_step, 0.0);
    for (const StreamPoint& point : own) merit.second += point.value * static_cast<double>(point.readings);
    const bool is_rare = 4 * own.size() < best.size();
    const bool is_common = own.size() > 4 * best.size();
    if (!own.empty() &&
        (merit.first == most.first ? is_common || (!is_rare && merit > most) : merit.first || best.empty()))
      std::tie(best, most) = std::pair(own, merit);
  }
  return best;
}

std::vector<std::span<const StreamPoint>> Log::bare_timers(Range range) const {
  std::vector<std::span<const StreamPoint>> all;
  for (const auto& [key, stream] : timers_) {
    // A total that is printed once sums up the run.
    const std::size_t fewest = key.field == Field::elapsed ? 3 : 1;
    if ((key.field == Field::bare_time || key.field == Field::elapsed) &&
        stream.within(range).size() >= fewest)
      all.push_back(stream.within(range));
  }
  return all;
}

void Log::add_timers(const LogLine& line, Position position) {
  const Figures& figures = line.figures;
  for (auto index = static_cast<std::size_t>(Field::step_time);
       index <= static_cast<std::size_t>(Field::validation_time); ++index) {
    const auto field = static_cast<Field>(index);
    if (figures[field]) add_timer(line, field, timer_point(field, *figures[field], position));
  }
  has_paired_timers_ |=
      figures[Field::data_time] &&
      (figures[Field::step_time] || figures[Field::compute_time] || figures[Field::forward_time]);
  for (const Field field : {Field::gpu_memory, Field::host_memory}) {
    if (figures[field] && (line.progress || is_training()))
      streams_[field].add(point_at(position, figures[field]->value));
  }
  for (const Field field : {Field::bare_time, Field::elapsed}) {
    if (figures[field] && !line.progress && is_training())
      add_timer(line, field, point_at(position, figures[field]->value));
  }
  for (const Field field : {Field::samples_per_second, Field::tokens_per_second, Field::mfu}) {
    if (figures[field]) streams_[field].add(point_at(position, figures[field]->value));
  }
  named_timers_.add(line, position);
  if (const auto rate = printed_seconds_per_step(figures))
    streams_[Field::seconds_per_step].add(point_at(position, *rate));
}

void Log::add(const ProfiledPhase& profiled) {
  if (profiled_.size() < kMostMarks) profiled_.push_back(profiled);
}

void Log::note_skipped(std::int64_t lines, Position position) {
  readings_ = 1 + lines;
  if (lines > 0) breaks_.skipped = position;
}

void Log::note_start(Position position) {
  breaks_.start = position;
  heading_epoch_.reset();
  heading_total_epochs_.reset();
  if (starts_.size() >= kMostMarks) starts_.erase(starts_.begin());
  starts_.push_back(position);
}

bool Log::runs_backwards() const {
  std::int64_t rises = 0;
  std::int64_t falls = 0;
  for (const auto& [key, counter] : tracks_) {
    rises += counter.rises;
    falls += counter.falls;
  }
  return falls >= 2 && falls > 4 * rises;
}

std::span<const StreamPoint> Log::values(Field field, Range range) const {
  if (field == Field::loss || field == Field::loss_part) {
    std::span<const StreamPoint> best;
    for (const auto& [key, stream] : losses_) {
      if (key.first != field) continue;
      const std::span<const StreamPoint> own = stream.within(range);
      if (own.size() > best.size() ||
          (!own.empty() && own.size() == best.size() && own.front().position < best.front().position))
        best = own;
    }
    return best;
  }
  if (field >= Field::step_time && field <= Field::validation_time) return timer_values(field, range);
  const auto found = streams_.find(field);
  return found == streams_.end() ? std::span<const StreamPoint>() : found->second.within(range);
}

}  // namespace trainpace::inline importing
