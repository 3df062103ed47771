#include "read/text/own_verdict.hpp"

#include "catalog/pattern.hpp"
#include "model/text.hpp"
#include "read/log_line.hpp"

namespace trainpace {

bool OwnVerdict::take(const PrefixedLine& line, std::size_t indent) {
  constexpr int kLongestHeadline = 5;
  const std::string_view text = trimmed(line.text);
  if (text.starts_with("trainpace: ")) {
    is_open_ = true;
    headline_lines_left_ = kLongestHeadline;
  }
  if (!is_open_) return false;
  static const Pattern kOurs = compile_pattern(
      R"(^(?:trainpace|Note|Ruled out|Not checked|Next|Recording|Fix|Or): |^\d+\. .* [a-z-]+ \S+ (?:measured|likely|possible)$|^(?:Pace|Loss|Expect|Seen) |^\xc2\xb7 )");
  const bool is_ours = contains_match(text, kOurs);
  const LogLine read = is_ours ? LogLine{} : read_log_line(line);
  const bool is_progress =
      read.progress ? read.progress->kind == CounterKind::bar || read.loss() : read.loss().has_value();
  is_open_ = is_ours || (!is_progress && (headline_lines_left_ > 0 || indent >= 2));
  headline_lines_left_ =
      text.ends_with('.') || text.ends_with(')') || indent > 0 ? 0 : headline_lines_left_ - 1;
  return is_open_;
}

}  // namespace trainpace
