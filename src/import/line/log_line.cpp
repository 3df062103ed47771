#include "import/line/log_line.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "import/line/bars.hpp"
#include "import/line/figure.hpp"
#include "import/line/rounds.hpp"

namespace trainpace::inline importing {
namespace {

// The general reader: takes each number by its label, and a bare "[10/5005]" by its place.
class FigureReader {
 public:
  FigureReader(std::string_view text, LogLine& line) : text_(text), line_(&line) {
    // The timers of DeepSpeed and Megatron-LM.
    static const Pattern kMilliseconds = compile_pattern(R"(time \(ms\) ?\| ?[a-z]| \.{5,}: )");
    if (contains_match(text, kMilliseconds)) time_scale_ = 1e-3;
  }

  void read(std::string_view part) {
    for_each_number(part, [this](const LabelledNumber& number) { take(number); });
  }

  // Adds the label and the totals. Call it after `complete` has made the line's counter.
  void describe(ProgressLine& progress) const {
    if (!progress.total_epochs) progress.total_epochs = total_epochs_;
    if (progress.kind == CounterKind::bar) return;
    if (progress.counts_epochs) {
      progress.total = progress.total_epochs;
      return;
    }
    const Counted& counted = line_->figures[Field::step] ? step_ : weak_step_;
    if (!counted.label.empty()) progress.label = counted.label;
    if (counted.total > 0) progress.total = counted.total;
  }

 private:
  struct Counted {
    std::string_view label;
    std::optional<std::int64_t> total;
  };

  void take(const LabelledNumber& number) {
    const Figures& figures = line_->figures;
    bool had_step = figures[Field::step].has_value();
    const bool had_weak_step = figures[Field::weak_step].has_value();
    const bool had_epoch = figures[Field::epoch].has_value();
    Field field = add_figure(number, *line_, time_scale_);
    if (field == Field::none) field = take_by_place(number);
    if (field == Field::none) take_as_timer(number);
    // In "iteration: 7 step: 8/82", the first counter is the outer one.
    if (field == Field::step && had_step && !had_epoch && number.total && !step_.total &&
        previous_field_ == Field::step) {
      line_->figures[Field::epoch] =
          std::exchange(line_->figures[Field::step], Figure{.value = number.number.value});
      had_step = false;
    }
    const std::string_view through = number.label.empty() ? number.text.substr(0, 0) : number.label;
    const Counted counted{.label = text_.substr(0, end_of(through, text_)), .total = number.total};
    if (field == Field::step && !had_step) step_ = counted;
    if (field == Field::weak_step && !had_weak_step) weak_step_ = counted;
    if (field == Field::epoch && !had_epoch) total_epochs_ = number.total;
    previous_ = number;
    previous_field_ = field;
  }

  void take_as_timer(const LabelledNumber& number) {
    const bool says_time = !number.number.is_whole && number.unit.empty() &&
                           (number.label.starts_with("timing_s/") || number.label.starts_with("time/") ||
                            number.label.ends_with("time"));
    const double seconds = number.duration ? number.duration->seconds : number.number.value;
    constexpr double kLongestSeconds = 1e7;
    if (!number.label.empty() && (says_time || (number.duration && !number.duration->is_clock)) &&
        seconds >= 0 && seconds < kLongestSeconds)
      line_->named_timers.emplace_back(number.label, seconds);
  }

  [[nodiscard]] bool is_in_parentheses(const LabelledNumber& number) const {
    return text_.substr(0, start_of(number.text, text_)).ends_with('(');
  }

  // "Epoch: [0][10/5005]", "Train: [3/90][10/5005]", "Train: 0 [50/1251]", "[1,  2000] loss: 2.2"
  Field take_by_place(const LabelledNumber& number) {
    static const Pattern kStage = compile_pattern(R"((?i)(?:^|\W)(?:train|val|test|eval)[a-z]*$)");
    static const Pattern kPair = compile_pattern(R"(^\[ *\d+, +\d+\])");
    const auto count = number.number.is_whole && !number.duration && number.unit.empty()
                           ? number.number.as_count()
                           : std::nullopt;
    // "(0/8)" is a rank.
    if (!count || line_->progress || (is_in_parentheses(number) && previous_field_ != Field::epoch))
      return Field::none;
    const bool follows = previous_ && number.label.empty() && previous_->number.is_whole &&
                         previous_->number.as_count() && !previous_->duration;
    const bool is_pair = follows && start_of(previous_->text, text_) < 4 && contains_match(text_, kPair);
    const bool is_staged = previous_ && (contains_match(previous_->label, kStage) ||
                                         (previous_->label.empty() && previous_->is_bracketed));
    // "[#002606]" numbers the steps too, and so does the 50 of "Epoch: [0][50]".
    const bool is_fraction = number.total >= count ||
                             (previous_field_ == Field::epoch && previous_->is_bracketed &&
                              number.is_bracketed && number.label.empty()) ||
                             text_.substr(0, start_of(number.text, text_)).ends_with("[#");
    if (is_pair || (follows && is_fraction && is_staged && !line_->figures[Field::epoch])) {
      line_->figures[Field::epoch] = Figure{.value = previous_->number.value, .resolution = 1};
      total_epochs_ = previous_->total;
      line_->figures[Field::weak_step].reset();
      weak_step_ = {.label = text_.substr(0, start_of(number.text, text_)), .total = number.total};
    } else if (!is_fraction || !((number.label.empty() &&
                                  (!previous_ || previous_field_ == Field::epoch || number.is_bracketed)) ||
                                 contains_match(number.label, kStage))) {
      return Field::none;
    }
    line_->figures.add(Field::weak_step, {.value = number.number.value});
    return Field::weak_step;
  }

  std::string_view text_;
  LogLine* line_;
  std::optional<double> time_scale_;
  std::optional<LabelledNumber> previous_;
  Field previous_field_ = Field::none;
  Counted step_;
  Counted weak_step_;
  std::optional<std::int64_t> total_epochs_;
};

std::optional<std::int64_t> whole(const Figures& figures, Field field) {
  const auto value = figures.value(field);
  // The Hugging Face Trainer's "epoch: 2.0" is fractional progress, not an epoch number.
  if (!value || *value != std::floor(*value) || (field == Field::epoch && figures[field]->resolution != 1))
    return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

}  // namespace

void Figures::add(Field field, const Figure& figure) {
  std::optional<Figure>& kept = (*this)[field];
  if (!kept) {
    kept = figure;
  } else if (field == Field::loss_part || field == Field::held_out_loss_part) {
    kept->value += figure.value;
    kept->name += figure.name;
  }
}

std::optional<double> LogLine::loss() const {
  return figures.value(figures[Field::loss] ? Field::loss : Field::loss_part);
}

std::optional<double> LogLine::held_out_loss() const {
  return figures.value(figures[Field::held_out_loss] ? Field::held_out_loss : Field::held_out_loss_part);
}

bool LogLine::has_measures() const {
  if (progress && progress->is_sure) return true;
  for (auto index = static_cast<std::size_t>(Field::loss);
       index <= static_cast<std::size_t>(Field::bare_time); ++index) {
    if (const auto field = static_cast<Field>(index); figures[field] && field != Field::learning_rate)
      return true;
  }
  return false;
}

std::optional<double> printed_seconds_per_step(const Figures& figures) {
  if (const auto rate = figures.value(Field::steps_per_second); rate && !figures[Field::seconds_per_step])
    return 1 / *rate;
  for (const Field field : {Field::seconds_per_step, Field::step_time, Field::compute_time}) {
    if (figures.value(field) > 0) return figures.value(field);
  }
  return std::nullopt;
}

void complete(LogLine& line) {
  Figures& figures = line.figures;
  // Beside a data time or a running average, a bare "time" is the step's.
  if (const auto& vague = figures[Field::bare_time]; vague && !figures[Field::step_time] &&
                                                     !figures[Field::compute_time] &&
                                                     (figures[Field::data_time] || vague->average)) {
    figures[Field::step_time] = std::exchange(figures[Field::bare_time], std::nullopt);
  }
  const auto epoch = whole(figures, Field::epoch);
  const auto step = whole(figures, figures[Field::step] ? Field::step : Field::weak_step);
  if (!line.progress && step) {
    line.progress = ProgressLine{.kind = CounterKind::line,
                                 .label = "step",
                                 .value = *step,
                                 .total = whole(figures, Field::total_steps)};
  } else if (!line.progress && epoch) {
    line.progress =
        ProgressLine{.kind = CounterKind::line, .label = "epoch", .value = *epoch, .counts_epochs = true};
  }
  if (!line.progress) return;
  if (!line.progress->epoch) line.progress->epoch = epoch;
  line.progress->printed_seconds_per_step = printed_seconds_per_step(figures);
}

LogLine read_log_line(const PrefixedLine& prefixed) {
  const std::string_view text = trimmed(prefixed.text);
  LogLine line{.time = prefixed.time, .thread = prefixed.thread};
  if (is_bar_of_bytes(text)) return line;
  if (read_round(prefixed, line)) {
    complete(line);
    return line;
  }
  FigureReader reader(text, line);
  if (const auto rest = read_bar(text, line)) {
    const std::string_view label = line.progress->label;
    // A notebook bar's label is our own and not part of the text, so it is not scanned.
    if (!read_yolo_columns(label, line) && label.data() == text.data()) reader.read(label);
    if (!rest->empty()) reader.read(*rest);
  } else if (!read_darknet_line(prefixed, line) && !read_yolo_row(text, line)) {
    read_split_timer(text, line);
    read_stage_row(text, line);
    reader.read(text);
    read_trainer_dict(text, line);
    const bool has_counter =
        line.figures[Field::step] || line.figures[Field::weak_step] || line.figures[Field::epoch];
    if (prefixed.leading_count && !has_counter && line.loss())
      line.figures.add(Field::step, {.value = static_cast<double>(*prefixed.leading_count)});
  }
  complete(line);
  if (!line.progress) return line;
  reader.describe(*line.progress);
  // PyTorch's MNIST example, which is widely copied, prints "Epoch: 1 [640/60000 (1%)]".
  static const Pattern kSamples = compile_pattern(R"(Epoch.*\[ *\d+/\d+ \(\d+%\)\])");
  line.progress->counts_samples = line.progress->kind == CounterKind::line &&
                                  text.find('%') != std::string_view::npos && contains_match(text, kSamples);
  return line;
}

std::string stable_label(std::string_view label) {
  static const Pattern kNumber = compile_pattern(R"(\d[\d.,:/]*(?:e[-+]?\d+)?|\bnan\b)");
  static const Pattern kPunctuation = compile_pattern(R"([^A-Za-z#\x80-\xff]+)");
  std::string text(label);
  replace_all(text, kNumber, "#");
  replace_all(text, kPunctuation, " ");
  constexpr std::size_t kMostWords = 6;
  constexpr std::size_t kLongestWord = 24;
  const auto words = split(text, ' ');
  std::vector<std::string> kept;
  for (std::size_t index = words.size() - std::min(words.size(), kMostWords); index < words.size(); ++index) {
    kept.push_back(printable(words[index].substr(0, kLongestWord)));
  }
  return joined(kept, " ");
}

}  // namespace trainpace::inline importing
