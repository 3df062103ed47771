// Reads any text line by line, and hands each line to the reader that recognises it.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/messages.hpp"
#include "import/line/console_lines.hpp"
#include "import/line/figure_blocks.hpp"
#include "import/log/line_templates.hpp"
#include "import/log/log.hpp"
#include "import/nvidia_smi/nvidia_smi.hpp"
#include "import/statements.hpp"
#include "import/table/metrics_table.hpp"
#include "import/text/command.hpp"
#include "import/text/config_lines.hpp"
#include "import/text/own_verdict.hpp"
#include "import/text/skimmer.hpp"

namespace trainpace::inline importing {

class TextReader {
 public:
  static constexpr std::size_t kLongestLine = 64UL * 1024;

  // `position` is advanced as lines are read. `name` is the file's name, for use in notes.
  TextReader(const std::string& name, Log& log, Statements& statements, Position& position);
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;
  ~TextReader() = default;

  void expect_long_log() { skimmer_.expect_more_lines_than_are_read(); }
  // Takes UTF-8, or any other ASCII-compatible encoding.
  void feed(std::string_view bytes);
  void finish();

  [[nodiscard]] bool has_table() const { return table_.has_header(); }
  [[nodiscard]] bool is_mostly_rows() const { return 2 * rows_ > lines_read_; }

 private:
  LineUse on_sample(const ConsoleLine& line, const SkippedLines& skipped);
  void on_line(const ConsoleLine& line);
  void on_frame(const ConsoleLine& line);
  void read(const PrefixedLine& line, std::size_t indent);
  void read_messages(const PrefixedLine& line);
  bool joins_object(std::string_view text);
  bool read_progress(const PrefixedLine& prefixed, const LogLine& line, bool is_prose);
  struct LineKind {
    bool is_prose;
    bool is_progress;
    bool is_bare_epoch;
  };
  // Reads a line that continues no counter.
  void read_other_line(const PrefixedLine& line, const LogLine& read, std::size_t indent, LineKind kind);
  void note_message(const MessageKind& kind);
  bool read_blocks(std::string_view text, bool is_prose);
  [[nodiscard]] bool may_hold_remarks(const PrefixedLine& line, const LogLine& read, bool is_prose) const;
  bool read_settings(std::string_view text, std::size_t indent, bool is_prose);
  void read_figures(const PrefixedLine& line, bool states_paces);
  void read_own_words();
  void note_section(std::string_view text);
  void note_repeats(std::string_view text);
  [[nodiscard]] bool is_cut_short(std::string_view text) const;

  std::string name_;
  Log* log_;
  Statements* statements_;
  Position* position_;
  ConsoleLines lines_;
  Skimmer skimmer_;
  OwnVerdict own_verdict_;
  CommandReader commands_;
  ConfigLines config_;
  MetricsTable table_;
  FigureBlocks blocks_;
  NvidiaSmiReader nvidia_smi_;
  LineTemplates templates_;
  std::vector<std::pair<Position, std::string>> own_words_;  // the lines that a person may have written
  std::optional<Timestamp> time_above_;
  std::optional<std::int64_t> rank_;   // the rank whose progress is followed
  std::optional<std::string> object_;  // the lines so far of a multi-line JSON object
  std::array<std::string, 4> recent_;  // the latest lines with progress
  std::size_t next_recent_ = 0;
  std::string previous_;
  std::string label_;  // the line before, if it was only the label of a figure
  std::string gpu_;
  Position evaluation_banner_ends_ = 0;
  Position last_known_message_ = -1;
  int repeats_ = 0;
  std::int64_t lines_read_ = 0;
  std::int64_t rows_ = 0;
  bool is_at_end_ = false;
  bool is_of_wishes_ = false;  // under a heading such as "Expected behavior"
  // These are of the current line.
  LineUse use_ = LineUse::special;
  const SkippedLines* skipped_ = nullptr;
};

}  // namespace trainpace::inline importing
