// What is known of the lines that were skipped before one that is read.
#pragma once

#include <vector>

#include "import/line/log_line.hpp"
#include "import/text/number_watch.hpp"

namespace trainpace::inline importing {

struct SkippedLines {
  std::int64_t count = 0;
  // These are of the line that is read. The means include it, and are missing if it has no figures.
  std::string_view text;
  const LineLayout* layout = nullptr;
  std::vector<NumberMean> means;

  // Replaces the line's timers with their means. Otherwise one slow step would stand for all skipped ones,
  // and look like a pause.
  void average_timers(LogLine& line) const;
};

}  // namespace trainpace::inline importing
