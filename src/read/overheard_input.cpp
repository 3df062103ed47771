#include "read/overheard_input.hpp"

namespace trainpace {

OverheardInput::OverheardInput(std::string_view head, std::streambuf& source, TextMask& mask)
    : source_(&source), mask_(&mask), decoder_(head), unheard_(decoder_.decode(head)) {}

OverheardInput::int_type OverheardInput::underflow() {
  constexpr std::size_t kPieceBytes = 65'536;
  // Names come early, and a log can have gigabytes.
  constexpr std::size_t kMostHeard = 512 * kPieceBytes;
  bytes_.resize(kPieceBytes);
  bytes_.resize(static_cast<std::size_t>(source_->sgetn(bytes_.data(), std::ssize(bytes_))));
  if (heard_bytes_ < kMostHeard) {
    heard_bytes_ += bytes_.size();
    unheard_ += decoder_.decode(bytes_);
    // A name that is cut in two would be learned as another.
    const bool is_whole = bytes_.size() < kPieceBytes || unheard_.size() > 4 * kPieceBytes;
    const std::size_t length = is_whole ? unheard_.size() : unheard_.find_last_of("\r\n") + 1;
    mask_->learn(std::string_view(unheard_).substr(0, length));
    unheard_.erase(0, length);
  }
  setg(bytes_.data(), bytes_.data(), bytes_.data() + bytes_.size());
  return bytes_.empty() ? traits_type::eof() : traits_type::to_int_type(bytes_.front());
}

}  // namespace trainpace
