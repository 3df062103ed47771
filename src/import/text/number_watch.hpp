// Follows the numbers of lines that have one shape. It tells when one changes far more than it usually does,
// and keeps their means.
#pragma once

#include <vector>

#include "import/text/line_layout.hpp"

namespace trainpace::inline importing {

struct NumberMean {
  double value = 0;
  bool goes_up_and_down = false;  // unlike a running total
};

class NumberWatch {
 public:
  // Returns whether any of the line's numbers has jumped. All lines have to have equally many.
  bool follow(std::string_view line, const LineLayout& layout);
  [[nodiscard]] std::int64_t lines() const { return lines_; }
  // Gives each number's mean since the last call, up to the line with this count. That has to be one of the
  // last two lines.
  std::vector<NumberMean> take_means(std::int64_t count);

 private:
  struct Column {
    std::uint64_t spelling = 0;  // of the latest number, if it is short
    double latest = 0;
    double usual_change = 0;
    double sum = 0;  // of the values before `changed_at`, less what has been given out
    std::int64_t changed_at = 0;
    std::int64_t falls_over_rises = 0;  // A fall counts as three rises.
  };

  bool take(Column& column, double value, double rounding) const;

  std::vector<Column> columns_;
  std::int64_t lines_ = 0;
  std::int64_t lines_given_out_ = 0;
};

}  // namespace trainpace::inline importing
