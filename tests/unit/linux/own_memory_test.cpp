#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <fstream>

#include "platform/linux/descriptor.hpp"
#include "platform/system.hpp"

namespace trainpace {
namespace {

// See proc_pid_pagemap(5).
bool is_mapped_in(const char* page, std::size_t page_bytes) {
  const Descriptor map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::uint64_t entry = 0;
  const auto place = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(page) / page_bytes * sizeof entry);
  EXPECT_EQ(pread(map.get(), &entry, sizeof entry, place), sizeof entry);
  return (entry >> 63U) != 0;
}

TEST(ReleaseUnusedMemory, LetsGoOfAFilesPagesButNotOfOneThatWasPatched) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "library";
  std::ofstream(path) << std::string(4 * page, 'a');
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  auto* const plain = static_cast<char*>(mmap(nullptr, 4 * page, PROT_NONE, MAP_PRIVATE, file.get(), 0));
  char* const patched = plain + (2 * page);
  ASSERT_EQ(mprotect(patched, page, PROT_READ | PROT_WRITE), 0);
  *patched = 'b';
  for (char* each : {plain, patched}) ASSERT_EQ(mprotect(each, page, PROT_READ), 0);
  ASSERT_EQ(*plain, 'a');
  ASSERT_TRUE(is_mapped_in(plain, page));

  release_unused_memory();
  EXPECT_FALSE(is_mapped_in(plain, page));
  EXPECT_EQ(*plain, 'a');
  EXPECT_EQ(*patched, 'b');
  munmap(plain, 4 * page);
}

}  // namespace
}  // namespace trainpace
