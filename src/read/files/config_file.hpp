// Whole TOML and YAML files, through their libraries.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/settings.hpp"

namespace trainpace {

struct Config {
  std::vector<NamedValue> values;  // each under its dotted name
  bool is_cut = false;             // it nests too deeply, or has too many
};

// Empty if the text is not valid.
std::optional<Config> read_toml(std::string_view text);
std::optional<Config> read_yaml(const std::string& text);

}  // namespace trainpace
