#include <spawn.h>

#include <array>

#include "platform/program.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {

const SystemTraits& this_system() {
  static constexpr SystemTraits kMacos{.can_watch = false};
  return kMacos;
}

void open_in_browser(const std::string& path) {
  std::string program = environment_variable("BROWSER").value_or("/usr/bin/open");
  std::string file = std::filesystem::absolute(path);
  std::vector<std::string> entries = environment_entries();
  std::vector<char*> variables;
  for (std::string& entry : entries) variables.push_back(entry.data());
  variables.push_back(nullptr);
  const std::array<char*, 3> arguments{program.data(), file.data(), nullptr};
  pid_t ignored = 0;
  posix_spawnp(&ignored, program.c_str(), nullptr, nullptr, arguments.data(), variables.data());
}

void release_unused_memory() {}

}  // namespace trainpace::inline platform
