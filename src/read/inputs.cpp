#include "read/inputs.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "model/units.hpp"
#include "read/files/config_file.hpp"
#include "read/files/decoder.hpp"
#include "read/files/event_file.hpp"
#include "read/files/notebook.hpp"
#include "read/merge.hpp"
#include "read/text/json_document.hpp"
#include "read/text/prose.hpp"
#include "read/text/text_reader.hpp"

namespace trainpace {
namespace {

constexpr std::size_t kPieceBytes = 64UL * 1024;
// Larger ones are read line by line, like any text.
constexpr std::size_t kLargestJson = 8UL * 1024 * 1024;
constexpr std::size_t kLargestNotebook = 128UL * 1024 * 1024;  // it holds its pictures
constexpr std::size_t kLargestConfig = 256UL * 1024;
constexpr std::size_t kLargestConfigByLines = 4UL * 1024 * 1024;

bool is_named_as_config(const std::string& name) {
  const std::string lower = lowercase(name);
  return lower.ends_with(".toml") || lower.ends_with(".yaml") || lower.ends_with(".yml");
}

std::string next_piece(std::istream& stream, const std::string& name) {
  std::string piece(kPieceBytes, '\0');
  stream.read(piece.data(), static_cast<std::streamsize>(piece.size()));
  if (stream.bad()) throw BadInput(fmt::format("cannot read {}: the system gave an input error", name));
  piece.resize(static_cast<std::size_t>(stream.gcount()));
  return piece;
}

}  // namespace

// Only the signs that rules ask for: a name or a value is no warning.
void Inputs::read_signs(const std::string& text) {
  for (const MessageKind* kind : message_kinds_of_line(text)) {
    if (kind->rule.empty() && kind->harmless.empty())
      statements_.add_message(kind->id, text, position_, Authority::declared);
  }
}

void Inputs::read_events(Input& input, std::istream& stream, const std::string& head) {
  input.kind = InputKind::events;
  EventReader reader(is_validation_path(input.name),
                     [&](const LogLine& line, double) { input.log.add(line, ++position_, LineForm::tag); });
  for (std::string piece = head; !piece.empty(); piece = next_piece(stream, input.name)) reader.feed(piece);
  for (const std::string& tag : reader.tags()) read_signs(tag);
  if (reader.damaged_records() > 0)
    statements_.add_note(fmt::format("{} is damaged in {}. What could be read of it was used.", input.name,
                                     say_count(reader.damaged_records(), "place")));
}

bool Inputs::read_document(Input& input, const std::string& text) {
  const auto take = [&](const NamedValue& named) {
    statements_.add_setting(named, ++position_, Authority::declared);
    // Names of trainers and models, and paths, tell as much here as in any text.
    const std::string line =
        named.name.substr(named.name.rfind('.') + 1) + ": " + named.value.substr(0, 1000);
    statements_.add_trainer(trainer_shown_by(line), position_);
    read_phrases(line, position_, true, statements_);
    read_signs(line);
  };
  if (is_json_document(text)) {
    input.kind = InputKind::table;
    statements_.add_trainer(trainer_shown_by(std::string_view(text).substr(0, kPieceBytes)), position_);
    read_json_document(text, {.on_setting = take, .on_row = [&](const LogLine& row) {
                                input.log.add(row, ++position_, LineForm::row);
                              }});
    return true;
  }
  if (text.size() > kLargestConfig || !is_named_as_config(input.name)) return false;
  const bool is_toml = lowercase(input.name).ends_with(".toml");
  const auto config = is_toml ? read_toml(text) : read_yaml(text);
  if (!config) {
    statements_.add_note(fmt::format("{} is not valid {}, so it was read line by line.", input.name,
                                     is_toml ? "TOML" : "YAML"));
    return false;
  }
  if (config->is_cut)
    statements_.add_note(
        fmt::format("{} nests too deeply or has too many values, so some were passed over.", input.name));
  std::ranges::for_each(config->values, take);
  return true;
}

void Inputs::read_text(Input& input, std::istream& stream, const std::string& head) {
  Decoder decoder(head);
  std::string text = decoder.decode(head);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::size_t largest =
      trimmed(text).starts_with('{') || trimmed(text).starts_with('[') ? kLargestJson : kLargestConfig;
  if (lowercase(input.name).ends_with(".ipynb")) largest = kLargestNotebook;
  if (is_named_as_config(input.name)) largest = kLargestConfigByLines;
  while (text.size() <= largest && stream) text += decoder.decode(next_piece(stream, input.name));
  if (text.size() > largest && is_named_as_config(input.name))
    throw BadInput(fmt::format("{} is over {}, which is too large for a config", input.name,
                               say_bytes(kLargestConfigByLines)));
  if (!stream && trimmed(text).empty()) throw BadInput(fmt::format("{} is empty", input.name));
  if (auto cells = stream || !trimmed(text).starts_with('{') ? std::nullopt : text_of_notebook(text)) {
    if (trimmed(*cells).empty())
      throw BadInput(fmt::format("{} has no saved output; run it, and save it", input.name));
    text = std::move(*cells);
  } else if (lowercase(input.name).ends_with(".ipynb")) {
    throw BadInput(
        fmt::format("{} is not a whole notebook, or is over {}", input.name, say_bytes(kLargestNotebook)));
  } else if (!stream && read_document(input, text)) {
    return;
  }

  TextReader reader(input.name, input.log, statements_, position_);
  reader.feed(std::exchange(text, {}));
  while (stream) reader.feed(decoder.decode(next_piece(stream, input.name)));
  reader.finish();
  if (reader.is_mostly_rows()) input.kind = InputKind::table;
}

void Inputs::read(const std::string& name, std::istream& stream, std::string head) {
  head += next_piece(stream, name);
  if (head.empty() || head == "\xff\xfe") throw BadInput(fmt::format("{} is empty", name));
  Input input{.name = printable(name), .lines = {.first = position_ + 1}};
  if (is_event_file(head)) {
    read_events(input, stream, head);
  } else if (const auto kind = binary_kind(head)) {
    throw BadInput(fmt::format("{} is not text, but {}", name, *kind));
  } else {
    read_text(input, stream, head);
  }
  input.lines.end = position_ + 1;
  inputs_.push_back(std::move(input));
}

Evidence Inputs::evidence() {
  statements_.resolve_variables();
  return merge(inputs_, statements_);
}

}  // namespace trainpace
