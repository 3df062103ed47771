#include "import/line/console_lines.hpp"

#include <cstdint>

#include "base/eight_bytes.hpp"
#include "base/text.hpp"

namespace trainpace::inline importing {
namespace {

constexpr double kQuietSeconds = 0.05;

// Returns the length up to the first control character.
std::size_t plain_length(std::string_view bytes) {
  std::size_t length = 0;
  for (; length + sizeof(TwiceEightBytes) <= bytes.size(); length += sizeof(TwiceEightBytes)) {
    const auto found = halves_of(twice_eight_bytes_at(&bytes[length]) < ' ');
    if ((found[0] | found[1]) == 0) continue;
    const int bits = found[0] != 0 ? std::countr_zero(found[0]) : 64 + std::countr_zero(found[1]);
    return length + static_cast<std::size_t>(bits / 8);
  }
  while (length < bytes.size() && static_cast<unsigned char>(bytes[length]) >= ' ') ++length;
  return length;
}

}  // namespace

void ConsoleLines::feed(std::string_view bytes, double time) {
  while (!bytes.empty()) {
    if (const std::size_t plain = codes_.is_in_text() ? plain_length(bytes) : 0; plain > 0) {
      const std::string_view text = bytes.substr(0, plain);
      bytes.remove_prefix(plain);
      // A whole line needs no copy.
      if (line_.empty() && !is_cut_ && (bytes.starts_with('\n') || bytes.starts_with('\r')) &&
          text.front() != ' ' && text.back() != ' ' && plain <= longest_line_) {
        on_line_({.text = text, .time = time_ = time});
        is_frame_ = bytes.front() == '\r';
        bytes.remove_prefix(1);
      } else {
        append(text, time);
      }
      continue;
    }
    const char byte = bytes.front();
    bytes.remove_prefix(1);
    const EscapeCodes::Role role = codes_.take(byte);
    if (role == EscapeCodes::Role::text) on_text(byte, time);
    if (role == EscapeCodes::Role::command) on_control_sequence(byte);
  }
}

void ConsoleLines::on_text(char byte, double time) {
  if (byte == '\n' || byte == '\r' || byte == '\b') {
    end_line();
    is_frame_ = byte != '\n';
  } else {
    append({&byte, 1}, time);
  }
}

void ConsoleLines::append(std::string_view text, double time) {
  if (depth_ > 0) end_line();
  line_ += text.substr(0, longest_line_ - line_.size());
  time_ = time;
  is_delivered_ = false;
}

void ConsoleLines::on_control_sequence(char byte) {
  if (byte == 'A' && !line_.empty()) ++depth_;
  if (byte == 'K') is_frame_ = true;
  if (byte == 'G') {
    end_line();
    is_frame_ = true;
  }
}

void ConsoleLines::end_line() {
  finish();
  line_.clear();
  depth_ = 0;
  is_cut_ = false;
}

void ConsoleLines::settle(double now) {
  if (is_frame_ && now - time_ >= kQuietSeconds) finish();
}

void ConsoleLines::finish() {
  const std::string_view text = trimmed(line_);
  if (!is_delivered_ && !is_cut_ && !text.empty())
    on_line_({.text = text, .time = time_, .indent = line_.find_first_not_of(" \t"), .depth = depth_});
  is_delivered_ = true;
}

void ConsoleLines::skip_gap() {
  codes_.reset();
  is_cut_ = true;
}

}  // namespace trainpace::inline importing
