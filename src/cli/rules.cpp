#include <fmt/core.h>

#include "cli/commands.hpp"
#include "diagnose/rule.hpp"
#include "render/rule_help.hpp"

namespace trainpace {

int rules_command(const std::string& id, const OutputOptions& output) {
  const Format format = output.checked_format();
  std::vector<RuleHelp> chosen;
  for (const Rule& rule : all_rules()) {
    if (id.empty() || rule.id == id)
      chosen.push_back({.id = rule.id, .brief = rule.brief, .help = rule.help});
  }
  if (chosen.empty())
    throw UsageError(fmt::format("there is no rule \"{}\"; `trainpace rules` lists them", id));
  deliver(render(chosen, format), output);
  return 0;
}

}  // namespace trainpace
