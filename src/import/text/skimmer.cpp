#include "import/text/skimmer.hpp"

#include <algorithm>
#include <utility>

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kMostShapes = 512;
constexpr unsigned kLayoutBits = 10;
constexpr std::size_t kLongestSkimmed = 4096;
constexpr std::int64_t kLinesBetweenRareOnes = 2000;
constexpr std::int64_t kLinesForEachOfSpacing = 2000;
constexpr std::int64_t kWidestSpacing = 512;

// This is deterministic, so that the same log always gives the same report.
std::uint32_t scrambled(std::uint32_t number) {
  constexpr std::uint32_t kGoldenRatio = 0x9e3779b9;
  number *= kGoldenRatio;
  return ((number ^ (number >> 15U)) * kGoldenRatio) >> 16U;
}

}  // namespace

// A burst of new lines is read, as when another run starts. An endless stream of them, such as file names or
// generated text, is only sampled. Words that come a second time are always read.
bool Skimmer::passes_over(const LineLayout& novel, std::string_view text) {
  constexpr std::int64_t kBurst = 5000;
  constexpr std::size_t kMostRemembered = 4096;
  // The settings are near the top, however long the list of them is.
  constexpr std::int64_t kLinesAtTheTop = 20'000;
  if (lines_ <= kLinesAtTheTop) return false;
  if (novel_lines_paid_until_ < lines_ + (kBurst * kWidestSpacing)) {
    novel_lines_paid_until_ = std::max(novel_lines_paid_until_, lines_) + kWidestSpacing;
    return false;
  }
  if (passed_over_.size() >= kMostRemembered) passed_over_.clear();
  return passed_over_.insert(std::hash<std::string>{}(novel.words())).second && !may_matter_(text);
}

void Skimmer::forget_rare_shapes() {
  flush();
  for (KnownLayout& known : layouts_) known.shape = nullptr;
  std::erase_if(shapes_, [](const auto& entry) { return entry.second.plain_in_a_row < 2; });
  if (2 * shapes_.size() > kMostShapes) shapes_.clear();
}

// Returns null if the line is passed over.
const Skimmer::KnownLayout* Skimmer::layout_of(std::string_view text) {
  if (layouts_.empty()) layouts_.resize(1U << kLayoutBits);
  const std::uint64_t hash = layout_hash(text);
  // A layout has two places, or two common ones that share a place would keep pushing each other out.
  const std::size_t place = hash >> (64 - kLayoutBits);
  for (const KnownLayout* known : {&layouts_[place], &layouts_[place ^ 1U]}) {
    if (known->hash == hash && known->shape != nullptr && known->layout->length() == text.size())
      return known;
  }
  LineLayout layout(text);
  if (!shapes_.contains(layout.words())) {
    if (passes_over(layout, text)) return nullptr;
    if (shapes_.size() >= kMostShapes) forget_rare_shapes();
  }
  Shape& shape = shapes_[layout.words()];
  layouts_[place ^ 1U] = std::exchange(
      layouts_[place],
      {.hash = hash, .layout = std::make_shared<const LineLayout>(std::move(layout)), .shape = &shape});
  return &layouts_[place];
}

// An epoch's end is a jump only if it is rare. So after a short epoch, or at first, many lines are read
// before any is skipped.
void Skimmer::hand_over(Shape& shape, const ConsoleLine& line, const SkippedLines& skipped) {
  constexpr std::int64_t kLongEpoch = 500;
  constexpr std::int64_t kPlainAfterLongEpoch = 3;
  shape.use = read_(line, skipped);
  shape.lines_since_special += 1 + skipped.count;
  ++shape.plain_in_a_row;
  if (shape.use != LineUse::special) return;
  shape.plain_in_a_row = 0;
  shape.plain_before_skimming =
      std::exchange(shape.lines_since_special, 0) < kLongEpoch ? kPlainAtFirst : kPlainAfterLongEpoch;
}

void Skimmer::flush() {
  std::ranges::sort(waiting_, {}, &Shape::last_seen);
  for (Shape* shape : waiting_) {
    SkippedLines skipped{
        .count = std::exchange(shape->unread, 0) - 1, .text = shape->latest, .layout = shape->layout.get()};
    if (shape->use != LineUse::chatter) skipped.means = shape->numbers.take_means(shape->count);
    hand_over(*shape, {.text = shape->latest, .indent = shape->indent}, skipped);
  }
  waiting_.clear();
}

void Skimmer::take_sample() {
  constexpr std::uint32_t kSamplesForEachOfChatter = 16;
  if (++samples_ % kSamplesForEachOfChatter != 0) {
    for (Shape* shape : waiting_) shape->unread = shape->use == LineUse::chatter ? 0 : shape->unread;
    std::erase_if(waiting_, [](const Shape* shape) { return shape->unread == 0; });
  }
  flush();
  // The spacing is uneven, so that it cannot lock onto a pattern such as a data wait at every fourth step.
  const auto spacing = static_cast<std::uint32_t>(
      std::min(std::max(lines_, kLinesReadInFull) / kLinesForEachOfSpacing, kWidestSpacing));
  next_sample_ = lines_ + (spacing / 2) + scrambled(samples_) % spacing;
}

void Skimmer::take(const ConsoleLine& line) {
  if (++lines_ <= lines_read_in_full_ || line.text.size() > kLongestSkimmed) {
    flush();
    read_(line, {});
    return;
  }
  const KnownLayout* known = layout_of(line.text);
  if (known == nullptr) return;
  Shape& shape = *known->shape;
  const bool has_jumped = shape.use != LineUse::chatter && shape.numbers.follow(line.text, *known->layout);
  if (has_jumped || shape.plain_in_a_row < shape.plain_before_skimming ||
      lines_ - shape.last_seen > kLinesBetweenRareOnes) {
    flush();
    shape.last_seen = lines_;
    shape.numbers.take_means(shape.numbers.lines());
    hand_over(shape, line, {});
    return;
  }
  shape.last_seen = lines_;
  shape.latest = line.text;
  shape.indent = line.indent;
  shape.layout = known->layout;
  shape.count = shape.numbers.lines();
  if (shape.unread++ == 0) waiting_.push_back(&shape);
  if (lines_ >= next_sample_) take_sample();
}

}  // namespace trainpace::inline importing
