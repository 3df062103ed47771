#include <malloc.h>
#include <sys/mman.h>

#include <charconv>

#include "base/text.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {
namespace {

// `heading` is a line of proc_pid_maps(5): the addresses, the permissions, three numbers, and the path.
void unmap_pages_if_read_from_a_file(std::string_view heading) {
  const auto fields = split(heading, ' ');
  if (fields.size() != 6 || (fields[1] != "r-xp" && fields[1] != "r--p") || !fields[5].starts_with('/'))
    return;
  const char* const last = std::to_address(fields[0].end());
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  const char* const dash = std::from_chars(std::to_address(fields[0].begin()), last, start, 16).ptr;
  if (dash != last) std::from_chars(dash + 1, last, end, 16);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gave the address.
  if (end > start) madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
}

}  // namespace

// The pages stay in the page cache, and come back when they are touched. One that differs from its file, as
// after relocation, would be lost, so a mapping that has any is left alone.
void release_unused_memory() {
  {
    const std::string mappings = read_file("/proc/self/smaps").value_or("");
    std::string_view heading;
    bool is_unchanged = false;
    for (const std::string_view line : split(mappings, '\n')) {
      const auto is_zero = [&] { return leading_number<int>(trimmed(line.substr(line.find(':') + 1))) == 0; };
      if (line.find('-') < line.find(' ')) {
        heading = line;
        is_unchanged = false;
      }
      if (line.starts_with("Anonymous:")) is_unchanged = is_zero();
      if (line.starts_with("Swap:") && is_unchanged && is_zero()) unmap_pages_if_read_from_a_file(heading);
    }
  }
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace trainpace::inline platform
