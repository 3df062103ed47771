// Thins out a long log before it is parsed. Its progress lines differ only in their numbers, and thousands
// would be averaged anyway. Every number of theirs is still checked: if one jumps, as at a new epoch, a stall
// or a spike, that line and the one before it are parsed in full. Other lines that keep coming are sampled
// too.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "import/line/console_lines.hpp"
#include "import/text/skipped_lines.hpp"

namespace trainpace::inline importing {

enum class LineUse : std::uint8_t {
  special,   // It began an epoch or a run, or belongs with its neighbours.
  progress,  // It has figures of the training, and said nothing else.
  chatter,   // Another line like it would add next to nothing.
};

class Skimmer {
 public:
  static constexpr std::int64_t kLinesReadInFull = 50'000;

  // Gets a line, and the similar lines that were skipped before it.
  using Reader = std::function<LineUse(const ConsoleLine&, const SkippedLines&)>;
  // Says whether a line whose words are new has to be read, even in a log that is full of such lines.
  using Filter = std::function<bool(std::string_view)>;

  Skimmer(Reader read, Filter may_matter) : read_(std::move(read)), may_matter_(std::move(may_matter)) {}

  // Starts to skim sooner. The first lines of a longer log would only be averaged.
  void expect_more_lines_than_are_read() { lines_read_in_full_ = 2000; }
  void take(const ConsoleLine& line);
  // Delivers the latest unread line of each shape. Lines have one shape if only their numbers differ.
  void flush();

 private:
  static constexpr std::int64_t kPlainAtFirst = 32;

  struct Shape {
    NumberWatch numbers;
    LineUse use = LineUse::special;
    std::int64_t plain_in_a_row = 0;
    std::int64_t plain_before_skimming = kPlainAtFirst;
    std::int64_t lines_since_special = 0;
    std::int64_t last_seen = 0;
    std::int64_t unread = 0;
    // These describe the latest line, while `unread` is above 0.
    std::string latest;
    std::size_t indent = 0;
    std::shared_ptr<const LineLayout> layout;
    std::int64_t count = 0;  // among the lines that `numbers` has followed
  };

  struct KnownLayout {
    std::uint64_t hash = 0;
    std::shared_ptr<const LineLayout> layout;
    Shape* shape = nullptr;
  };

  const KnownLayout* layout_of(std::string_view text);
  bool passes_over(const LineLayout& novel, std::string_view text);
  void forget_rare_shapes();
  void hand_over(Shape& shape, const ConsoleLine& line, const SkippedLines& skipped);
  void take_sample();

  Reader read_;
  Filter may_matter_;
  std::int64_t lines_read_in_full_ = kLinesReadInFull;
  std::unordered_map<std::string, Shape> shapes_;
  std::vector<KnownLayout> layouts_;  // A layout's place comes from its hash, and it replaces what is there.
  std::vector<Shape*> waiting_;
  std::unordered_set<std::size_t> passed_over_;  // hashes of words
  std::int64_t lines_ = 0;
  std::int64_t novel_lines_paid_until_ = 0;
  std::int64_t next_sample_ = 0;
  std::uint32_t samples_ = 0;
};

}  // namespace trainpace::inline importing
