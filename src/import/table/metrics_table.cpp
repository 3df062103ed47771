#include "import/table/metrics_table.hpp"

#include <algorithm>
#include <cmath>

#include <utility>
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "import/line/figure.hpp"
#include "import/table/cells.hpp"

namespace trainpace::inline importing {
namespace {

bool is_step(Field field) { return field == Field::step || field == Field::weak_step; }

// Spreadsheets group digits with blanks, apostrophes or, where the comma is the decimal mark, with dots.
std::string ungrouped(std::string_view cell, bool is_count) {
  static const Pattern kGroupMark = compile_pattern(R"((\d)(?: |'|\xc2\xa0|\xa0|\xe2\x80\xaf)(\d{3}))");
  static const Pattern kDotted = compile_pattern(R"(^[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})$)");
  static const Pattern kDottedCount = compile_pattern(R"(^[1-9]\d{0,2}\.\d{3}$)");
  std::string text(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (text.find_first_not_of("0123456789.-e") == std::string::npos && !is_count &&
      std::ranges::count(text, '.') < 2)
    return text;
  while (replace_all(text, kGroupMark, R"(\1\2)")) {
  }
  if (contains_match(text, kDotted) || (is_count && contains_match(text, kDottedCount)))
    std::erase(text, '.');
  return text;
}

bool add_date(Field field, std::string_view cell, LogLine& line) {
  static const Pattern kDated = compile_pattern(R"((?:\d[-/.]\d+[-/.]\d|\d{4}).*\d:\d\d)");
  const bool is_about_time = field == Field::wall_clock || field == Field::bare_time;
  if (cell.find(':') == std::string_view::npos ||
      !(field == Field::wall_clock || contains_match(cell, kDated))) {
    const auto time = is_about_time ? timestamp_in(cell) : std::nullopt;
    if (time && time->has_year) line.time = time;
    return time && time->has_year;
  }
  // A date in a "remaining" column is the run's expected end, not the row's time.
  if (!line.time && field != Field::remaining) line.time = timestamp_in(cell);
  if (line.time || field == Field::remaining) return true;
  // Spreadsheets drop the seconds.
  line.time = timestamp_in(std::string(cell) + ":00");
  if (line.time) line.time->resolution = 60;
  return true;
}

// Finds the cell in the rest of its line, so that a figure knows its place. Unquoting may have changed it.
std::string_view take_within(std::string_view& rest, std::string_view cell) {
  const std::size_t found = rest.find(cell);
  if (found == std::string_view::npos) return cell;
  return std::exchange(rest, rest.substr(found + cell.size())).substr(found, cell.size());
}

// Whether the cell is a number, a duration or a date.
bool add_cell(const std::string& label, std::string_view cell, bool has_steps, LogLine& line) {
  const Field field = meaning_of_label(label).field;
  if (add_date(field, cell, line)) return true;
  const std::string text = ungrouped(cell, is_step(field));
  auto number = number_at(text);
  if (!number) return false;
  const auto duration = duration_at(text);
  const std::string_view unit =
      trimmed(std::string_view(text).substr(duration ? duration->length : number->length));
  if (unit.size() > 4 && !(is_step(field) && unit.starts_with('/'))) return false;
  // A spreadsheet's dates count the days since 1899.
  constexpr double kUnixDay = 25569;
  if (field == Field::wall_clock && number->value > kUnixDay + 15'000 && number->value < 2 * kUnixDay &&
      lowercase(label).find("wall") == std::string::npos) {
    line.time = Timestamp::from_unix((number->value - kUnixDay) * 86400);
    return true;
  }
  // A table of floats has "10.0" for a count.
  if ((is_step(field) || (field == Field::epoch && !has_steps)) &&
      number->value == std::floor(number->value)) {
    number->is_whole = true;
    number->resolution = 1;
  } else if (is_time(field) && number->is_whole) {
    number->resolution = 0;
  }
  // A comma in a measurement is a decimal mark, since tables do not group such digits.
  if (!is_step(field))
    number = Number{.value = number->as_measure(),
                    .is_whole = number->is_whole && !number->with_decimal_comma,
                    .resolution = number->with_decimal_comma ? 1e-3 : number->resolution};
  add_figure({.label = label,
              .text = cell,
              .number = *number,
              .duration = duration,
              .unit = unit.starts_with('/') ? "" : unit},
             line);
  return true;
}

}  // namespace

bool MetricsTable::take_header(std::string_view text) {
  static const Pattern kCounter = compile_pattern(R"((?i)step|iter|epoch|batch)");
  static const Pattern kHasValue =
      compile_pattern(R"([:=] *["']?[\w.-]|(?:^|[ ,;|\t])-?\d+(?:\.\d+)?(?:$|[ ,;|\t]))");
  static const Pattern kColumnNames = compile_pattern(R"(^[A-Za-z]\S*(?: {2,}[A-Za-z]\S*){2,}$)");
  follows_another_header_ |= separator_ == ' ' && !labels_.empty() && contains_match(text, kColumnNames);
  if (!contains_match(text, kCounter) || contains_match(text, kHasValue)) return false;
  // CatBoost's time_left.tsv does not say that it counts milliseconds.
  if (text == "iter\tPassed\tRemaining") text = "iter\ttotal time (ms)\tremaining (ms)";
  const char separator = separator_of(text);
  std::vector<std::string> labels;
  bool has_steps = false;
  bool has_epochs = false;
  bool has_measures = false;
  for (const std::string_view cell : cells_of(text, separator, true)) {
    constexpr std::size_t kLongestLabel = 120;
    const std::string& label =
        labels.emplace_back(cell == "Value" ? value_label_ : cell.substr(0, kLongestLabel));
    const Field field = meaning_of_label(label).field;
    has_steps |= is_step(field);
    has_epochs |= field == Field::epoch;
    has_measures |= field >= Field::loss && field != Field::learning_rate;
  }
  if (!(has_steps || has_epochs) || !has_measures) return false;
  const Field first = meaning_of_label(labels.front()).field;
  starts_with_time_ = first == Field::wall_clock || first == Field::bare_time;
  labels_ = std::move(labels);
  separator_ = separator;
  has_steps_ = has_steps;
  follows_another_header_ = false;
  return true;
}

std::optional<LogLine> MetricsTable::take_row(std::string_view text) {
  if (labels_.empty()) return std::nullopt;
  std::vector<std::string> cells = cells_of(text, separator_);
  while (cells.size() > labels_.size() && cells.back().empty()) cells.pop_back();
  if (follows_another_header_ && cells.size() != labels_.size()) return std::nullopt;
  LogLine line;
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::string_view unread = text;
  for (std::size_t index = 0; index < std::min(cells.size(), labels_.size()); ++index) {
    if (cells[index].empty()) continue;
    const std::string_view cell = take_within(unread, cells[index]);
    ++(add_cell(labels_[index], cell, has_steps_, line) ? numbers : words);
  }
  if (numbers < 2 || (separator_ == ' ' && words > 0)) return std::nullopt;
  if (cells.size() > labels_.size()) {
    misfit_rows_ += separator_ == ' ' ? 0 : 1;
    return separator_ == ' ' ? std::nullopt : std::optional(LogLine{});
  }
  complete(line);
  for (std::size_t index = 0; line.progress && index < cells.size(); ++index) {
    // A counter's cell may hold its total, as in "40/165".
    const std::size_t slash = cells[index].find('/');
    if (slash != std::string::npos && is_step(meaning_of_label(labels_[index]).field))
      line.progress->total = count_of(std::string_view(cells[index]).substr(slash + 1));
  }
  return line.progress ? std::optional(line) : std::nullopt;
}

}  // namespace trainpace::inline importing
