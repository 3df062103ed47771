#include "read/files/decoder.hpp"

#include <algorithm>
#include <array>

#include "model/code_points.hpp"

namespace trainpace {
namespace {

using namespace std::string_view_literals;

// Characters beyond the basic plane are emoji in logs, and mean nothing to any reader.
void append_character(std::string& text, std::uint32_t code) {
  if (code == 0 || code == 0xfeff) return;
  append_utf8(text, code < 0xd800 || (code > 0xdfff && code <= 0xffff) ? code : '?');
}

}  // namespace

Decoder::Decoder(std::string_view head) {
  std::array<std::size_t, 2> zeros{};
  for (std::size_t index = 0; index < head.size(); ++index)
    zeros.at(index % 2) += head[index] == '\0' ? 1 : 0;
  const bool looks_wide = 4 * std::max(zeros[0], zeros[1]) > head.size() &&
                          4 * std::min(zeros[0], zeros[1]) < std::max(zeros[0], zeros[1]);
  if (head.starts_with("\xff\xfe\0\0"sv) || head.starts_with("\0\0\xfe\xff"sv)) {
    width_ = 4;
    is_big_endian_ = head.front() == '\0';
  } else if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    width_ = 2;
    is_big_endian_ = head.front() == '\xfe';
  } else if (looks_wide) {
    width_ = 2;
    is_big_endian_ = zeros[0] > zeros[1];
  }
}

std::string Decoder::decode(std::string_view bytes) {
  std::string text;
  if (width_ == 1) {
    text = bytes;
    if (bytes.find('\0') != std::string_view::npos) std::erase(text, '\0');
    return text;
  }
  held_ += bytes;
  std::size_t first = 0;
  for (; first + width_ <= held_.size(); first += width_) {
    std::uint32_t code = 0;
    for (std::size_t index = 0; index < width_; ++index)
      code = (code << 8U) |
             static_cast<unsigned char>(held_[first + (is_big_endian_ ? index : width_ - 1 - index)]);
    append_character(text, code);
  }
  held_.erase(0, first);
  return text;
}

std::optional<std::string> binary_kind(std::string_view head) {
  static constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\x1f\x8b", "a gzip archive; unpack it first"},
       {"PK\x03\x04", "a zip archive, a spreadsheet or a checkpoint; unpack it, or save the sheet as CSV"},
       {"\x89PNG", "an image; paste the text itself"},
       {"\xff\xd8\xff", "an image; paste the text itself"},
       {"%PDF-", "a PDF; paste the text itself"},
       {"SQLite format 3", "an SQLite database that is not a trainpace recording"}});
  for (const auto& [signature, kind] : kSignatures) {
    if (head.starts_with(signature)) return std::string(kind);
  }
  const std::string text = Decoder(head).decode(head);
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(text, [](char letter) {
    return letter > 0 && letter < ' ' && "\t\n\r\b\f\a\x1a\x1b"sv.find(letter) == std::string_view::npos;
  }));
  // A log may have a hole of zeros, but not zeros strewn through it.
  std::size_t holes = 0;
  for (std::size_t index = 1; index < head.size(); ++index)
    holes += head[index] == '\0' && head[index - 1] != '\0' ? 1 : 0;
  const bool is_narrow =
      text.size() + static_cast<std::size_t>(std::ranges::count(head, '\0')) == head.size() &&
      4 * holes < head.size();
  constexpr std::size_t kBytesForEachOddOne = 50;
  if (text.empty() || (controls + (is_narrow ? holes : 0)) * kBytesForEachOddOne > text.size())
    return "a binary file";
  return std::nullopt;
}

}  // namespace trainpace
