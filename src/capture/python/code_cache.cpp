#include "capture/python/code_cache.hpp"

#include <algorithm>
#include <vector>

#include <utility>
#include "base/code_points.hpp"
#include "base/text.hpp"
#include "platform/system.hpp"

namespace trainpace::inline capture {
namespace {

void append_character(std::string& text, std::uint32_t code) {
  // Python keeps a path's undecodable bytes as lone surrogates.
  if (code >= 0xdc80 && code <= 0xdcff) {
    text += static_cast<char>(code & 0xffU);
  } else {
    append_utf8(text, code);
  }
}

// Our tables expect forward slashes, and "Lib" for the standard library, which Python may spell "lib".
void as_on_linux(std::string& file) {
  std::ranges::replace(file, '\\', '/');
  const std::size_t folder = file.rfind("/lib/");
  if (folder != std::string::npos && read_file(printable(file.substr(0, folder)) + "/lib/os.py", 1))
    file[folder + 1] = 'L';
}

}  // namespace

std::size_t CodeCache::header_size() const {
  return std::max(
             {layout_.code_file, layout_.code_name, layout_.code_line_table, layout_.code_bytecode_copies}) +
         sizeof(Address);
}

// Importing fills the cache with code that never runs again.
void CodeCache::forget_unused() {
  constexpr int kLookupsBetweenSweeps = 4096;
  if (++lookups_ < kLookupsBetweenSweeps) return;
  lookups_ = 0;
  std::erase_if(codes_, [](const auto& entry) { return !std::exchange(entry.second->is_used, false); });
}

std::shared_ptr<Code> CodeCache::find(Address address, std::span<const std::byte> header,
                                      RemoteMemory& memory) {
  if (field_at<Address>(header, layout_.object_type) != code_type_) return nullptr;
  const std::array parts{field_at<Address>(header, layout_.code_file),
                         field_at<Address>(header, layout_.code_name),
                         field_at<Address>(header, layout_.code_line_table)};
  const auto first_line = field_at<std::int32_t>(header, layout_.code_first_line);
  forget_unused();
  const auto known = codes_.find(address);
  if (known != codes_.end() && known->second->parts == parts && known->second->first_line == first_line) {
    known->second->is_used = true;
    return known->second;
  }

  auto file = read_string(parts[0], memory);
  auto name = read_string(parts[1], memory);
  auto line_table = read_bytes(parts[2], memory);
  if (!file || !name || !line_table) return nullptr;
  if (this_system().is_windows) as_on_linux(*file);
  return codes_[address] = std::make_shared<Code>(Code{.file = std::move(*file),
                                                       .name = std::move(*name),
                                                       .first_line = first_line,
                                                       .line_table = std::move(*line_table),
                                                       .parts = parts,
                                                       .address = address});
}

const std::vector<std::string>& CodeCache::local_names(Code& code, RemoteMemory& memory) const {
  if (code.local_names) return *code.local_names;
  constexpr Address kMostLocals = 512;
  const auto pointer = [&](Address address) { return read_value<Address>(memory, address).value_or(0); };
  const Address tuple = pointer(code.address + layout_.code_local_names);
  const Address count = std::min(pointer(tuple + layout_.tuple_size), kMostLocals);
  std::vector<std::string>& names = code.local_names.emplace();
  for (Address index = 0; index < count; ++index)
    names.push_back(
        read_string(pointer(tuple + layout_.tuple_items + (index * sizeof(Address))), memory).value_or(""));
  return names;
}

// The state bits are those of PyASCIIObject. Names and paths are always compact strings.
std::optional<std::string> CodeCache::read_string(Address address, RemoteMemory& memory) const {
  constexpr std::uint64_t kLongest = 4096;
  constexpr Address kWideHeaderExtra = 16;
  const auto length = read_value<std::uint64_t>(memory, address + layout_.string_length);
  const auto state = read_value<std::uint32_t>(memory, address + layout_.string_state);
  if (!length || !state || *length > kLongest) return std::nullopt;
  const std::uint32_t bits = *state >> layout_.string_kind_shift;
  const std::size_t width = bits & 7U;
  if ((bits & 8U) == 0 || (width != 1 && width != 2 && width != 4)) return std::nullopt;

  Address data = address + layout_.string_ascii_data;
  // Before 3.12, both headers also held a wchar_t copy.
  const bool has_wide_copy = !layout_.frame_owner;
  if ((bits & 16U) == 0) data += kWideHeaderExtra + (has_wide_copy ? 8 : 0);
  std::vector<std::byte> raw(*length * width);
  if (!raw.empty() && !memory.read(data, raw)) return std::nullopt;
  std::string text;
  for (std::size_t at = 0; at < raw.size(); at += width) {
    std::uint32_t code = 0;
    std::memcpy(&code, &raw[at], width);
    if (code == 0 || code > 0x10ffff) return std::nullopt;
    append_character(text, code);
  }
  return text;
}

std::optional<std::string> CodeCache::read_bytes(Address address, RemoteMemory& memory) const {
  constexpr std::uint64_t kLongest = 4U << 20U;
  const auto size = read_value<std::uint64_t>(memory, address + layout_.bytes_size);
  if (!size || *size > kLongest) return std::nullopt;
  std::string bytes(*size, '\0');
  if (*size > 0 && !memory.read(address + layout_.bytes_data, std::as_writable_bytes(std::span(bytes)))) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace trainpace::inline capture
