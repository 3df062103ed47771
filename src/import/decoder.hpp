// Decodes a file's bytes into ASCII-compatible text, and tells text from binary data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trainpace::inline importing {

class Decoder {
 public:
  // A byte order mark selects UTF-16, which PowerShell writes. Any other input passes through unchanged.
  explicit Decoder(std::string_view head);

  // The input may be split at any byte. NUL bytes, which a crash leaves in a log, are dropped.
  std::string decode(std::string text);

 private:
  bool is_wide_ = false;
  bool is_big_endian_ = false;
  bool is_at_start_ = true;
  std::string odd_byte_;
};

// Describes binary input, as in "a gzip archive". It returns nothing for text.
std::optional<std::string> binary_kind(std::string_view head);

}  // namespace trainpace::inline importing
