#include "read/secrets.hpp"

#include <array>

#include "catalog/privacy.hpp"

namespace trainpace {
namespace {

constexpr std::string_view kMasked = "***";

std::size_t offset_in(std::string_view text, const re2::StringPiece& piece) {
  return static_cast<std::size_t>(piece.data() - text.data());
}

void mask_shape(std::string& text, const Pattern& shape) {
  for (std::size_t from = 0; const auto groups = search(text, shape, from);) {
    const std::size_t start = start_of((*groups)[1], text);
    text.replace(start, (*groups)[1].size(), kMasked);
    from = start + kMasked.size();
  }
}

}  // namespace

void SecretMask::learn(std::string_view value) {
  // A short value such as "1" or "true" would be masked in every innocent place.
  constexpr std::size_t kShortest = 6;
  constexpr std::size_t kMostKept = 256;
  if (value.size() >= kShortest && known_.size() < kMostKept) known_.emplace(value);
}

void SecretMask::learn_environment(const std::vector<std::string>& entries) {
  for (const std::string_view entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos && is_secret_name(entry.substr(0, equals)))
      learn(entry.substr(equals + 1));
  }
}

std::vector<std::string> SecretMask::mask_arguments(std::vector<std::string> arguments) {
  static const Pattern kName = compile_pattern(R"(^[-+]*[\w.-]+$)");
  bool value_is_secret = false;
  for (std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals);
    const bool names_secret = contains_match(name, kName) && is_secret_name(name);
    if (value_is_secret && !argument.starts_with("--")) {
      learn(argument);
      argument = kMasked;
    } else if (names_secret && equals != std::string::npos) {
      learn(argument.substr(equals + 1));
      argument = name + "=" + std::string(kMasked);
    }
    value_is_secret = names_secret && argument == name && name.find_first_of("-._") != std::string::npos;
  }
  for (std::string& argument : arguments) argument = mask(argument);
  return arguments;
}

// For `--flag value`, `name=value` and `"name": "value"` inside a longer text, such as a shell's script.
std::string SecretMask::mask_named_values(std::string_view text) {
  static const Pattern kName = compile_pattern(R"((--[\w.-]+)(?:\s|\\\n)+|([\w.-]+)\\?["']?\s*[=:]\s*)");
  static const Pattern kValue =
      compile_pattern(R"re(\\?"([^"]*)"|'([^']*)'|(?i:bearer +|basic +)?([^\s"'&;]*[^\s"'&;,]))re");
  const re2::StringPiece whole(text.data(), text.size());
  std::string result;
  std::size_t copied = 0;
  std::array<re2::StringPiece, 3> name;
  std::array<re2::StringPiece, 4> value;
  for (std::size_t from = 0; kName->Match(whole, from, text.size(), RE2::UNANCHORED, name.data(), 3);) {
    from = offset_in(text, name[0]) + name[0].size();
    if (!is_secret_name(std::string(name[1].empty() ? name[2] : name[1])) ||
        text.substr(from).starts_with("--") ||
        !kValue->Match(whole, from, text.size(), RE2::ANCHOR_START, value.data(), 4)) {
      continue;
    }
    for (std::size_t group = 1; group < value.size(); ++group) learn(std::string(value.at(group)));
    result.append(text.substr(copied, from - copied)).append(kMasked);
    from += value[0].size();
    copied = from;
  }
  return result.append(text.substr(copied));
}

std::string SecretMask::mask(std::string_view text) {
  std::string result = mask_named_values(text);
  for (const std::string& secret : known_) {
    for (std::size_t at = result.find(secret); at != std::string::npos; at = result.find(secret, at + 1)) {
      result.replace(at, secret.size(), kMasked);
    }
  }
  for (const Pattern& shape : secret_shapes()) mask_shape(result, shape);
  return result;
}

}  // namespace trainpace
