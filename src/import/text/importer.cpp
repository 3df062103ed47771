#include <fmt/core.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "import/importer.hpp"
#include "import/text/text_reader.hpp"

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kLargestReversed = 64UL * 1024 * 1024;

char line_end_of(std::string_view text) { return text.find('\n') == std::string_view::npos ? '\r' : '\n'; }

struct LineOrder {
  bool is_newest_first = false;
  std::ptrdiff_t heading_lines = 0;  // lines up to and including a table's header
};

// Experiment trackers and log viewers may export the newest rows first. The first lines are read to tell.
LineOrder order_of_lines(std::string_view text) {
  constexpr std::size_t kSampleBytes = 8UL * 1024;
  Log log;
  Statements statements;
  Position position = 0;
  TextReader reader("", log, statements, position);
  std::ptrdiff_t heading_lines = 0;
  for (const std::string_view line : split(text.substr(0, kSampleBytes), line_end_of(text))) {
    heading_lines += reader.has_table() ? 0 : 1;
    reader.feed(line);
    reader.feed("\n");
  }
  return {.is_newest_first = log.runs_backwards(), .heading_lines = reader.has_table() ? heading_lines : 0};
}

void feed_in_reverse(std::string_view text, std::ptrdiff_t heading_lines, TextReader& reader) {
  std::vector<std::string_view> lines = split(text, line_end_of(text));
  std::reverse(lines.begin() + std::min(heading_lines, std::ssize(lines)), lines.end());
  for (const std::string_view line : lines) {
    reader.feed(line);
    reader.feed("\n");
  }
}

bool is_long_log(Source& source) {
  constexpr std::size_t kMostAhead = 16UL * 1024 * 1024;
  const char line_end = line_end_of(source.text(0));
  std::int64_t lines = 0;
  for (std::size_t at = 0; at < kMostAhead && lines <= Skimmer::kLinesReadInFull;) {
    const std::string& text = source.text(at);
    if (at >= text.size()) return false;
    const std::size_t end = text.find(line_end, at);
    lines += end == std::string::npos ? 0 : 1;
    at = end == std::string::npos ? text.size() : end + 1;
  }
  return true;
}

void read_lines(Source& source, Imported& imported) {
  Input& input = imported.inputs.back();
  TextReader reader(input.name, input.log, imported.statements, imported.position);
  const LineOrder order = order_of_lines(source.text(0));
  if (is_long_log(source)) reader.expect_long_log();
  if (order.is_newest_first) {
    std::string_view text = source.text(kLargestReversed);
    if (text.size() > kLargestReversed) {
      text = text.substr(0, text.rfind(line_end_of(text)));
      imported.statements.add_note(
          fmt::format("{} has its newest lines first, and only its first {} were read.", input.name,
                      say_bytes(kLargestReversed)));
    }
    feed_in_reverse(text, order.heading_lines, reader);
  } else {
    for (std::string text = source.take_text(); !text.empty(); text = source.take_text()) reader.feed(text);
  }
  reader.finish();
  if (reader.is_mostly_rows()) input.kind = InputKind::table;
}

}  // namespace

Importer text_importer() {
  return {.accepts = [](Source&) { return true; }, .read = read_lines};
}

}  // namespace trainpace::inline importing
