// Reads a remote interpreter's code objects, and remembers them.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include <vector>
#include "capture/python/layout.hpp"
#include "record/recording.hpp"

namespace trainpace::inline capture {

// Returns zero for a field that lies outside the bytes.
template <typename Value>
Value field_at(std::span<const std::byte> bytes, Address offset) {
  Value value{};
  if (offset < bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, &bytes[offset], sizeof value);
  }
  return value;
}

template <typename Value>
std::optional<Value> read_value(RemoteMemory& memory, Address address) {
  Value value{};
  if (!memory.read(address, std::as_writable_bytes(std::span(&value, 1)))) return std::nullopt;
  return value;
}

struct Code {
  std::string file;
  std::string name;
  int first_line = 0;
  std::string line_table;
  std::array<Address, 3> parts{};                  // where the three strings above were read from
  std::unordered_map<std::int64_t, Id> frame_ids;  // cache for StackTable, by instruction offset
  Address address = 0;
  std::optional<std::vector<std::string>> local_names;  // read only when they are needed
  bool is_used = true;                                  // since the cache was last swept
};

class CodeCache {
 public:
  CodeCache(const Layout& layout, Address code_type) : layout_(layout), code_type_(code_type) {}

  // How much of a code object `find` needs.
  [[nodiscard]] std::size_t header_size() const;

  // Addresses are reused, so a cached entry is valid only while it agrees with the freshly read `header`.
  // Returns null if the header is not that of a code object.
  std::shared_ptr<Code> find(Address address, std::span<const std::byte> header, RemoteMemory& memory);

  const std::vector<std::string>& local_names(Code& code, RemoteMemory& memory) const;

 private:
  void forget_unused();
  [[nodiscard]] std::optional<std::string> read_string(Address address, RemoteMemory& memory) const;
  [[nodiscard]] std::optional<std::string> read_bytes(Address address, RemoteMemory& memory) const;

  Layout layout_;
  Address code_type_;
  std::unordered_map<Address, std::shared_ptr<Code>> codes_;
  int lookups_ = 0;
};

}  // namespace trainpace::inline capture
