#include "import/line/bars.hpp"

#include <algorithm>
#include <cmath>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "import/line/numbers.hpp"

namespace trainpace::inline importing {
namespace {

using Rest = std::optional<std::string_view>;

bool set_counter(std::string_view label, std::string_view value, std::string_view total, LogLine& line) {
  const auto count = count_of(value);
  if (!count) return false;
  const auto limit = count_of(total);
  line.progress = ProgressLine{
      .label = label, .value = *count, .total = limit == 0 ? std::nullopt : limit, .shows_no_total = !limit};
  return true;
}

void set_time(Field field, std::string_view text, LogLine& line) {
  if (const auto duration = duration_at(text))
    line.figures.add(field, {.value = duration->seconds, .resolution = duration->resolution});
}

std::string_view before(const Groups& groups, std::string_view text) {
  return text.substr(0, start_of(groups[0], text));
}

std::string_view after(const Groups& groups, std::string_view text) {
  return text.substr(end_of(groups[0], text));
}

// "25%|##5  | 250/1000 [08:20<25:00, 2.00s/it]". A narrow terminal cuts the times off; a width of zero leaves
// the bar out.
Rest read_tqdm(std::string_view text, LogLine& line) {
  static const Pattern kDrawn = compile_pattern(R"((?:\d+% *\|[^|]*\|? *|\|[^|]*\| *\d+% +)(\d+)/(\d+) )");
  static const Pattern kBare =
      compile_pattern(R"((?:\|[^|]*\| *|\d+% *|^|[ |])(\d+)(?:/(\d+|\?)| ?[a-zA-Z]+) ?\[\d+:\d\d)");
  static const Pattern kTimes =
      compile_pattern(R"(^[^\[]*\[(\d[\d:]+)(?: ?< ?(\d+ days?, [\d:]+|[\d:]+|\?))?([,\]])?)");
  auto groups = search(text, kBare);
  if (const auto drawn = search(text, kDrawn)) groups = drawn;
  if (!groups || !set_counter(before(*groups, text), (*groups)[1], (*groups)[2], line)) return std::nullopt;
  const std::string_view rest = text.substr(end_of((*groups)[(*groups)[2].empty() ? 1 : 2], text));
  const auto times = search(rest, kTimes);
  if (!times) return rest;
  const bool is_whole = !(*times)[2].empty() || !(*times)[3].empty();
  if (is_whole) set_time(Field::elapsed, (*times)[1], line);
  if (line.progress->total && !(*times)[3].empty()) set_time(Field::remaining, (*times)[2], line);
  return after(*times, rest);
}

// "Epoch 0/299 ━━╸━━ 145/400 0:02:39 • 0:04:39 0.92it/s"
Rest read_rich(std::string_view text, LogLine& line) {
  static const Pattern kTimed = compile_pattern(
      R"((?:\d+% +)?(?:[\x80-\xff?=#-][\x80-\xff?=#" -]*)? (\d+)/(\d+|--) +((?:\d+ days?, )?\d+:\d\d:\d\d) [^ ]{1,9} ((?:\d+ days?, )?[\d-]+:[\d-]+:[\d-]+))");
  // Box characters begin with E2 94 or E2 95 in UTF-8.
  static const Pattern kDrawn = compile_pattern(R"((?:\d+% +)?(?:\xe2[\x94\x95].)+ +(\d+)/(\d+|--)(?: |$))");
  auto groups = search(text, kTimed);
  if (!groups) groups = search(text, kDrawn);
  if (!groups || !set_counter(before(*groups, text), (*groups)[1], (*groups)[2], line)) return std::nullopt;
  set_time(Field::elapsed, (*groups)[3], line);
  set_time(Field::remaining, (*groups)[4], line);
  // Lightning shows the number of the last epoch, counting from zero.
  static const Pattern kEpochs = compile_pattern(R"(Epoch (\d+)/(\d{1,9}))");
  if (const auto epochs = search(line.progress->label, kEpochs)) {
    line.progress->epoch = count_of((*epochs)[1]);
    line.progress->total_epochs = count_of((*epochs)[2]).value_or(0) + 1;
  }
  return after(*groups, text);
}

// "640: 45% ━━━─── 90/200 3.1it/s 29.0s<35.5s"
Rest read_ultralytics(std::string_view text, LogLine& line) {
  static const Pattern kBar = compile_pattern(
      R"(: +\d+% [^\d]*(\d+)/(\d+)( [\d.,]+[KM]?(?:it/s|s/it))? +(\d[\d:.,]*s?)(?:<(\d[\d:.,]*s?))?)");
  const auto groups = search(text, kBar);
  if (!groups || !seconds_of((*groups)[4]) ||
      !set_counter(before(*groups, text), (*groups)[1], (*groups)[2], line))
    return std::nullopt;
  set_time(Field::elapsed, (*groups)[4], line);
  set_time(Field::remaining, (*groups)[5], line);
  return (*groups)[3];
}

// "120/500 ━━━━ 1:16 200ms/step - loss: 0.4", "499/500 [===>.] - ETA: 0s - loss: 5", "500/500 - 105s -
// 210ms/step"
Rest read_keras(std::string_view text, LogLine& line) {
  static const Pattern kBar = compile_pattern(
      R"(^ *(\d+)/(\d+|Unknown) (?:\[[=>.]+\] |[^\d\s]{6,} )?(?:- )?(ETA: )?(\d+:\d\d(?::\d\d)?|\d+s)(?: - | |$))");
  const auto groups = search(text, kBar);
  if (!groups || !set_counter("", (*groups)[1], (*groups)[2], line)) return std::nullopt;
  const ProgressLine& progress = *line.progress;
  const std::int64_t left = progress.total.value_or(progress.value) - progress.value;
  // The time shown is the remaining time, except in the last frame, where it is the elapsed time.
  set_time(left > 0 || !(*groups)[3].empty() ? Field::remaining : Field::elapsed, (*groups)[4], line);
  // Keras 2 prints no rate before the last frame, but its ETA is the mean step time times the steps left.
  constexpr double kLeastTelling = 5;
  const double remaining = line.figures.value(Field::remaining).value_or(0);
  if (!(*groups)[3].empty() && left > 0 && remaining >= kLeastTelling)
    line.figures.add(Field::seconds_per_step, {.value = remaining / static_cast<double>(left),
                                               .resolution = 1 / static_cast<double>(left)});
  return after(*groups, text);
}

// The Trainer in a notebook: "[ 22/290 02:50 < 38:04, 0.12 it/s, Epoch 0.36/5]"
Rest read_notebook_bar(std::string_view text, LogLine& line) {
  static const Pattern kBar =
      compile_pattern(R"(\[ *(\d+)/(\d+) (\d+:[\d:]+)(?: < (\d+:[\d:]+))?([^\]]*?)(?:, Epoch [^\]]*)?\])");
  const auto groups = search(text, kBar);
  if (!groups) return std::nullopt;
  // "[17/04 13:16:30]" is a date. A bar has nothing after its clock only once it is done.
  const bool is_bare = end_of((*groups)[3], text) + 1 == end_of((*groups)[0], text);
  if ((is_bare && ((*groups)[1] != (*groups)[2] || (*groups)[1].starts_with('0'))) ||
      !set_counter("steps", (*groups)[1], (*groups)[2], line))
    return std::nullopt;
  set_time(Field::elapsed, (*groups)[3], line);
  set_time(Field::remaining, (*groups)[4], line);
  return (*groups)[5];
}

// "10.3k" is 10,300.
std::string in_full(std::string_view digits, std::string_view scale) {
  constexpr double kLargest = 1e6;
  const double factor = scale.empty() ? 1 : std::pow(1000, scale == "k" ? 1 : 2);
  return std::to_string(
      std::llround(std::min(kLargest, leading_number<double>(digits).value_or(0)) * factor));
}

// tqdm-loggable rounds its counts: "Progress on: 10.3kit/200kit rate:1.4it/s remaining:37:00:00
// elapsed:2:02:03"
Rest read_logged_bar(std::string_view text, LogLine& line) {
  static const Pattern kBar =
      compile_pattern(R"(: ([\d.]+)([kM]?)it/([\d.]+)([kM]?)it rate:(\S+) remaining:(\S+) elapsed:(\S+))");
  const auto groups = search(text, kBar);
  if (!groups ||
      !set_counter("steps", in_full((*groups)[1], (*groups)[2]), in_full((*groups)[3], (*groups)[4]), line))
    return std::nullopt;
  set_time(Field::elapsed, (*groups)[7], line);
  set_time(Field::remaining, (*groups)[6], line);
  return (*groups)[5];
}

}  // namespace

std::optional<std::string_view> read_bar(std::string_view text, LogLine& line) {
  // A bar has a bracketed time, or a fraction that leads the line, follows a drawing or comes before a time.
  // This rejects most other lines cheaply.
  static const Pattern kMayBeBar =
      compile_pattern(R"(\[\d+:\d\d|^ *\d+/[\dU]|[%\xe2].*\d/[\d-]|\d/[\d-]+ +\d+(?::| day)|\d[kM]?it/\d)");
  if (!contains_match(text, kMayBeBar)) return std::nullopt;
  for (const auto reader :
       {read_tqdm, read_keras, read_ultralytics, read_rich, read_notebook_bar, read_logged_bar}) {
    if (const Rest rest = reader(text, line)) return rest;
  }
  return std::nullopt;
}

bool is_bar_of_bytes(std::string_view text) {
  static const Pattern kBytes = compile_pattern(R"(\[[\d:<?]+, +[\d.?]+[kMG]?i?B/s)");
  return contains_match(text, kBytes);
}

// On a narrow terminal, ultralytics cuts the row short and ends it with an ellipsis.
bool read_yolo_columns(std::string_view label, LogLine& line) {
  static const Pattern kColumns = compile_pattern(
      R"(^ *(\d+)/(\d+) +([\d.,]+)G((?: +(?:[\d.,e+-]+|nan|inf)){1,6}?) +\d+ +\d+(?::? *$| +[\dn]))");
  static const Pattern kCutShort = compile_pattern(
      R"(^ *(\d+)/(\d+) +([\d.,]+)G((?: +(?:[\d.,e+-]+|nan|inf))*?)(?:( +\d+ +\d*)| +[\w.,+-]*)?\xe2\x80\xa6)");
  const auto whole = search(label, kColumns);
  const auto groups = whole ? whole : search(label, kCutShort);
  if (!groups) return false;
  line.progress->label = "train";
  line.progress->epoch = count_of((*groups)[1]);
  line.progress->total_epochs = count_of((*groups)[2]);
  line.figures.add(Field::gpu_memory, {.value = measure_of((*groups)[3]).value_or(0) * 1024});
  // The number of visible losses varies between frames. If some are cut off, only the first is taken, as a
  // separate curve.
  const bool has_all = whole || !(*groups)[5].empty();
  for (const std::string_view part : split((*groups)[4], ' ')) {
    line.figures.add(Field::loss_part, {.value = measure_of(part).value_or(0), .name = has_all ? 0U : 1U});
    if (!has_all) break;
  }
  return true;
}

bool read_yolo_row(std::string_view text, LogLine& line) {
  if (text.empty() || !is_digit(text.front())) return false;
  LogLine row{.progress = ProgressLine{.kind = CounterKind::line, .counts_epochs = true}, .time = line.time};
  if (!read_yolo_columns(text, row) || !row.progress->epoch) return false;
  row.progress->label = "epoch";
  row.progress->value = *row.progress->epoch;
  line = std::move(row);
  return true;
}

void read_split_timer(std::string_view text, LogLine& line) {
  static const Pattern kOnGpu = compile_pattern(R"(([\d.]+)\([\d.]+s r([\d.]+)\)s/it)");
  static const Pattern kBracketed = compile_pattern(R"(time \(data\): ([\d.]+) \(([\d.]+)\))");
  constexpr double kLongestSeconds = 1e9;
  if (text.find('(') == std::string_view::npos) return;
  auto groups = search(text, kOnGpu);
  if (!groups) groups = search(text, kBracketed);
  if (!groups) return;
  for (const auto& [field, group] :
       {std::pair(Field::seconds_per_step, 1U), {Field::step_time, 1U}, {Field::data_time, 2U}}) {
    const double seconds = measure_of(groups->at(group)).value_or(0);
    if (seconds > 1 / kLongestSeconds && seconds < kLongestSeconds)
      line.figures.add(field, {.value = seconds});
  }
}

void read_trainer_dict(std::string_view text, LogLine& line) {
  static const Pattern kDict = compile_pattern(R"(\{'(loss|eval_|train_runtime).*'epoch': )");
  const auto groups = line.figures[Field::epoch] ? search(text, kDict) : std::nullopt;
  if (!groups) return;
  line.figures[Field::epoch]->resolution = 0;
  if ((*groups)[1] != "train_runtime") return;
  for (const Field field : {Field::loss, Field::step}) line.figures[field].reset();
}

void read_stage_row(std::string_view text, LogLine& line) {
  static const Pattern kRow = compile_pattern(R"(^(\d{1,9}) (train|val) (\d+\.\d+|nan)$)");
  const auto groups = !text.empty() && is_digit(text.front()) ? search(text, kRow) : std::nullopt;
  if (!groups) return;
  line.figures.add(Field::step, {.value = measure_of((*groups)[1]).value_or(0)});
  line.figures.add((*groups)[2] == "val" ? Field::held_out_loss : Field::loss,
                   {.value = measure_of((*groups)[3]).value_or(0)});
}

// "204726: 0.45, 0.39 avg loss, 0.001 rate, 0.25 seconds, 13102464 images, 120.6 hours left"
bool read_darknet_line(const PrefixedLine& text, LogLine& line) {
  static const Pattern kLine = compile_pattern(
      R"(^\S+, (\S+) avg(?: loss)?, \S+ rate, (\S+ seconds), \d+ images(?:, (\S+ hours) left)?)");
  const auto groups = text.leading_count ? search(text.text, kLine) : std::nullopt;
  if (!groups) return false;
  line.figures.add(Field::step, {.value = static_cast<double>(*text.leading_count)});
  line.figures.add(Field::loss, {.value = measure_of((*groups)[1]).value_or(0)});
  set_time(Field::compute_time, (*groups)[2], line);
  set_time(Field::remaining, (*groups)[3], line);
  return true;
}

}  // namespace trainpace::inline importing
