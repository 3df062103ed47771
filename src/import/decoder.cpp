#include "import/decoder.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "import/bytes.hpp"

namespace trainpace::inline importing {
namespace {

using namespace std::string_view_literals;

}  // namespace

Decoder::Decoder(std::string_view head)
    : is_wide_(head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")),
      is_big_endian_(head.starts_with('\xfe')) {}

std::string Decoder::decode(std::string text) {
  text.insert(0, std::exchange(odd_byte_, {}));
  if (is_wide_) {
    std::u16string units;
    for (std::size_t at = 0; at + 1 < text.size(); at += 2)
      units += static_cast<char16_t>(
          (is_big_endian_ ? big_endian : little_endian)(std::string_view(text).substr(at, 2)));
    odd_byte_ = text.substr(2 * units.size());
    text = boost::locale::conv::utf_to_utf<char>(units);
  }
  if (std::exchange(is_at_start_, false) && text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) std::erase(text, '\0');
  return text;
}

std::optional<std::string> binary_kind(std::string_view head) {
  static constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\x1f\x8b", "a gzip archive within another; unpack it first"},
       {"PK\x03\x04", "a zip archive, a spreadsheet or a checkpoint; unpack it, or save the sheet as CSV"},
       {"\x89PNG", "an image; paste the text itself"},
       {"\xff\xd8\xff", "an image; paste the text itself"},
       {"%PDF-", "a PDF; paste the text itself"},
       {"SQLite format 3", "an SQLite database that is not a trainpace recording"}});
  for (const auto& [signature, kind] : kSignatures) {
    if (head.starts_with(signature)) return std::string(kind);
  }
  const std::string text = Decoder(head).decode(std::string(head));
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(text, [](char letter) {
    return letter > 0 && letter < ' ' && "\t\n\r\b\f\a\x1a\x1b"sv.find(letter) == std::string_view::npos;
  }));
  constexpr std::size_t kBytesForEachOddOne = 50;
  if (text.empty() || controls * kBytesForEachOddOne > text.size()) return "a binary file";
  return std::nullopt;
}

}  // namespace trainpace::inline importing
