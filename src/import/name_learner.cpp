#include "import/name_learner.hpp"

namespace trainpace::inline importing {

NameLearner::NameLearner(std::string_view head, std::streambuf& source, TextMask& mask)
    : source_(&source), mask_(&mask), decoder_(head), line_start_(decoder_.decode(std::string(head))) {}

NameLearner::int_type NameLearner::underflow() {
  constexpr std::size_t kPieceBytes = 65'536;
  // Names come early, and a log can have gigabytes.
  constexpr std::size_t kMostLearnedBytes = 512 * kPieceBytes;
  bytes_.resize(kPieceBytes);
  bytes_.resize(static_cast<std::size_t>(source_->sgetn(bytes_.data(), std::ssize(bytes_))));
  if (learned_bytes_ < kMostLearnedBytes) {
    learned_bytes_ += bytes_.size();
    line_start_ += decoder_.decode(bytes_);
    // Only whole lines are learned, because a name that is cut in two would be learned wrongly.
    const bool is_whole = bytes_.size() < kPieceBytes || line_start_.size() > 4 * kPieceBytes;
    const std::size_t length = is_whole ? line_start_.size() : line_start_.find_last_of("\r\n") + 1;
    mask_->learn(std::string_view(line_start_).substr(0, length));
    line_start_.erase(0, length);
  }
  setg(bytes_.data(), bytes_.data(), bytes_.data() + bytes_.size());
  return bytes_.empty() ? traits_type::eof() : traits_type::to_int_type(bytes_.front());
}

}  // namespace trainpace::inline importing
