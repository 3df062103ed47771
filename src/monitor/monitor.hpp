// The live loop of `run`: records a wrapped command to its end, saving and announcing on the way.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence.hpp"
#include "platform/wrapper.hpp"

namespace trainpace {

struct MonitorOptions {
  std::vector<std::string> command;
  std::optional<std::filesystem::path> recording_path;  // else in the history
  bool is_quiet = false;
  std::string on_finding;  // a line for the shell
};

struct MonitorResult {
  Run run;
  std::optional<std::filesystem::path> saved_at;
};

// Leaves stderr at the start of a line.
MonitorResult monitor(WrappedCommand& command, const MonitorOptions& options);

}  // namespace trainpace
