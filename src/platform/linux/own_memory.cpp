#include <malloc.h>
#include <sys/mman.h>

#include <charconv>

#include "base/text.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {
namespace {

struct OwnMapping {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  bool is_of_a_file = false;
  bool is_writable = false;
  bool is_resident = false;  // Emulators give 0 for every size, and so tell nothing.
  bool is_changed = false;
};

// A heading has the addresses, the permissions, three numbers and the path. See proc_pid_smaps(5).
std::vector<OwnMapping> own_mappings() {
  const std::string text = read_file("/proc/self/smaps").value_or("");
  std::vector<OwnMapping> mappings;
  for (const std::string_view line : split(text, '\n')) {
    const auto has_some = [&](std::string_view key) {
      return line.starts_with(key) && leading_number<std::int64_t>(trimmed(line.substr(key.size()))) != 0;
    };
    if (const std::size_t dash = line.find('-'); dash < line.find(' ')) {
      OwnMapping& mapping = mappings.emplace_back();
      std::from_chars(std::to_address(line.begin()), &line[dash], mapping.start, 16);
      std::from_chars(&line[dash] + 1, std::to_address(line.end()), mapping.end, 16);
      mapping.is_of_a_file = line.find(" /") != std::string_view::npos;
      mapping.is_writable = line.substr(line.find(' ') + 1).starts_with("rw");
    } else if (!mappings.empty()) {
      mappings.back().is_resident |= has_some("Rss:");
      mappings.back().is_changed |= has_some("Anonymous:") || has_some("Swap:");
    }
  }
  return mappings;
}

// The pages stay in the page cache, and come back when they are touched. One that differs from its file would
// be lost. Those that the loader has relocated lie just before a writable mapping.
void unmap_unchanged_file_pages() {
  const std::vector<OwnMapping> mappings = own_mappings();
  for (std::size_t index = 0; index + 1 < mappings.size(); ++index) {
    const OwnMapping& each = mappings[index];
    if (!each.is_of_a_file || !each.is_resident || each.is_changed || each.is_writable ||
        mappings[index + 1].is_writable)
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gave the address.
    madvise(reinterpret_cast<void*>(each.start), each.end - each.start, MADV_DONTNEED);
  }
}

}  // namespace

void release_unused_memory() {
  unmap_unchanged_file_pages();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace trainpace::inline platform
