#include "import/line/labelled_numbers.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "catalog/fields.hpp"
#include "import/line/timestamp.hpp"

namespace trainpace::inline importing {
namespace {

bool is_in_word(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<LabelledNumber> next() {
    for (; position_ < text_.size();) {
      if (skip_date() || skip_negative_time()) continue;
      if (auto found = number_here()) return found;
      skip_one();
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] char at(std::size_t index) const { return index < text_.size() ? text_[index] : '\0'; }

  [[nodiscard]] std::size_t after_blanks(std::size_t index) const {
    while (at(index) == ' ') ++index;
    return index;
  }

  // Skips a date with its time of day, whose numbers are not metrics.
  bool skip_date() {
    static const Pattern kDate = compile_pattern(
        R"(^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?,? (?:[A-Z][a-z]+ )?\d{4} |\d\d/\d\d \d\d:\d\d:\d\d)(?:[ T_,]*\d\d?:\d\d[\d:.,]*Z?)?)");
    const bool may_be_date = is_digit(text_[position_]) &&
                             text_.substr(position_, 5).find_first_of("-/. ,") != std::string_view::npos &&
                             may_hold_a_clock(text_.substr(position_, 29));
    const auto groups = may_be_date ? search(text_.substr(position_, 48), kDate) : std::nullopt;
    if (!groups || groups->front().find(':') == std::string_view::npos) return false;
    position_ += groups->front().size();
    label_start_ = position_;
    return true;
  }

  // Python prints a time below zero as "-1 day, 23:59:10".
  bool skip_negative_time() {
    const auto time = text_[position_] == '-' ? duration_at(text_.substr(position_ + 1)) : std::nullopt;
    constexpr double kDay = 86400;
    if (!time || !time->is_clock || time->seconds < kDay || at(position_ - 1) != ' ') return false;
    position_ += 1 + time->length;
    label_start_ = position_;
    return true;
  }

  // Digits within a word belong to it, as in "top5". But "step12" is a counter.
  void skip_one() {
    const char letter = text_[position_];
    if (!is_in_word(letter)) {
      const bool is_dash = letter == '-' && at(position_ - 1) == ' ' && at(position_ + 1) == ' ';
      ++position_;
      if (is_dash || letter == ',' || letter == '|' || letter == ';' || letter == '{')
        label_start_ = position_;
      return;
    }
    const std::size_t first = position_;
    while (is_letter(at(position_))) ++position_;
    if (is_digit(at(position_))) {
      const Field field = meaning_of_label(text_.substr(first, position_ - first)).field;
      if (field == Field::step || field == Field::epoch) return;
    }
    while (is_in_word(at(position_)) || (at(position_) == '.' && is_digit(at(position_ + 1)))) ++position_;
  }

  [[nodiscard]] std::string_view label() const {
    constexpr std::size_t kLongest = 80;
    std::string_view words = text_.substr(label_start_, position_ - label_start_);
    constexpr std::string_view kMarks = " \t:=#[]()<>\"'*-~";
    words.remove_prefix(std::min(words.find_first_not_of(kMarks), words.size()));
    words = words.substr(0, words.find_last_not_of(kMarks) + 1);
    if (words.ends_with("tensor"))
      words = words.substr(0, words.find_last_not_of(kMarks, words.size() - 7) + 1);
    return words.substr(words.size() - std::min(words.size(), kLongest));
  }

  std::optional<LabelledNumber> number_here() {
    const char letter = text_[position_];
    const bool may_start = is_digit(letter) ||
                           std::string_view("nNiI").find(letter) != std::string_view::npos ||
                           ((letter == '-' || letter == '.') && !is_in_word(at(position_ - 1)) &&
                            !(letter == '-' && at(position_ - 1) == '-'));
    const auto number = may_start ? number_at(text_.substr(position_)) : std::nullopt;
    if (!number) return std::nullopt;
    const std::size_t lead =
        position_ == 0 ? std::string_view::npos : text_.find_last_not_of(' ', position_ - 1);
    LabelledNumber found{.label = label(),
                         .text = text_.substr(position_, number->length),
                         .number = *number,
                         .duration = duration_at(text_.substr(position_)),
                         .is_bracketed = at(lead) == '['};
    position_ += found.duration ? found.duration->length : number->length;
    if (!found.duration) read_total(found);
    if (!found.duration && !found.total) read_thousands(found);
    // "23006/21669 tok/s" gives two rates.
    if (!found.duration && (!found.total || text_.substr(position_).starts_with(" tok/s"))) read_unit(found);
    read_average(found);
    label_start_ = position_;
    return found;
  }

  void read_total(LabelledNumber& found) {
    std::size_t index = after_blanks(position_);
    if (at(index) == '/') {
      ++index;
    } else if (text_.substr(index).starts_with("of ")) {
      index += 2;
    } else {
      return;
    }
    index = after_blanks(index + (at(index - 1) == '/' && at(index) == '[' ? 1 : 0));
    const auto total = is_digit(at(index)) ? number_at(text_.substr(index)) : std::nullopt;
    if (!total) return;
    found.total = total->as_count();
    position_ = index + total->length;
  }

  // "37.3k tok/s"
  void read_thousands(LabelledNumber& found) {
    static const Pattern kScaledRate = compile_pattern(R"(^[kKM] [a-z]+/s)");
    if (at(position_ + 1) != ' ' || !contains_match(text_.substr(position_, 16), kScaledRate)) return;
    const double factor = at(position_++) == 'M' ? 1e6 : 1e3;
    found.number.value *= factor;
    found.number.resolution *= factor;
  }

  void read_unit(LabelledNumber& found) {
    const std::size_t first = position_ + (at(position_) == ' ' ? 1 : 0);
    std::size_t end = first;
    while (is_letter(at(end)) || at(end) == '%' || (at(end) == '/' && end > first)) ++end;
    const std::string_view unit = text_.substr(first, end - first);
    if (first > position_) {
      // A word after a space is the next label, unless it is a rate or size unit with no number after it.
      const char next = at(after_blanks(end));
      const bool is_label = is_in_word(at(end)) || next == ':' || next == '=' || is_digit(next);
      const bool is_unit =
          unit.find('/') != std::string_view::npos || (unit.size() > 1 && mebibytes_in_unit(unit));
      if (is_label || !is_unit) return;
    }
    found.unit = unit;
    position_ = end;
  }

  void read_average(LabelledNumber& found) {
    const std::size_t open = after_blanks(position_);
    if (at(open) != '(') return;
    const std::size_t first = after_blanks(open + 1);
    const auto average = number_at(text_.substr(first));
    if (!average) return;
    std::size_t close = first + average->length;
    if (at(close) == 's') ++close;
    if (at(close) != ')') return;
    constexpr double kLargest = 1e12;
    if (average->value >= 0 && average->value < kLargest) found.average = average->as_measure();
    position_ = close + 1;
  }

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t label_start_ = 0;
};

}  // namespace

void for_each_number(std::string_view text, const std::function<void(const LabelledNumber&)>& use) {
  Scanner scanner(text);
  while (const auto number = scanner.next()) use(*number);
}

}  // namespace trainpace::inline importing
