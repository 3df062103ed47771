#include "import/text/profiler_report.hpp"

#include <algorithm>
#include <array>

#include "base/pattern.hpp"
#include "import/line/numbers.hpp"

namespace trainpace::inline importing {

namespace {

// The columns are the name, the share and the time of its own work, the same with its callees, the time of
// one call, perhaps some for the GPU, and the calls.
std::optional<ProfiledPhase> torch_profiler_row(std::string_view text) {
  static const Pattern kOperator = compile_pattern(
      R"(^(\S.*?) +[\d.]+% +[\d.]+[mu]?s +([\d.]+)% +[\d.]+[mu]?s +([\d.]+[mu]?s) (?:.* )?(\d+)$)");
  const auto groups = text.find('%') == std::string_view::npos ? std::nullopt : search(text, kOperator);
  if (!groups) return std::nullopt;
  Phase phase = (*groups)[1].starts_with("Optimizer.step") ? Phase::optimizer : Phase::other;
  if ((*groups)[1].starts_with("enumerate(DataLoader)")) phase = Phase::data;
  return ProfiledPhase{.phase = phase,
                       .share = std::clamp(measure_of((*groups)[2]).value_or(0) / 100, 0.0, 1.0),
                       .seconds_each = seconds_of((*groups)[3]).value_or(0),
                       .calls = count_of((*groups)[4]).value_or(0)};
}

}  // namespace

std::optional<ProfiledPhase> profiled_phase_in(std::string_view text) {
  static const Pattern kRow = compile_pattern(
      R"(^\|?\s*(\S.*?)\s*\|\s*([\d.e-]+)\s*\|\s*(\d+)\s*\|\s*[\d.e+-]+\s*\|\s*([\d.e-]+)\s*\|?$)");
  static const std::array kActions{
      std::pair(compile_pattern(R"(train_dataloader_next$|^(get|fetch_next)_train_batch$)"), Phase::data),
      std::pair(compile_pattern(R"(Strategy\.training_step$|^(model_forward|training_step)$)"),
                Phase::forward),
      std::pair(compile_pattern(R"(Strategy\.backward$|^(model_)?backward$)"), Phase::backward),
      std::pair(compile_pattern(R"(\.val_next$|Strategy\.validation_step$|^evaluation_step_and_end$)"),
                Phase::validation),
      std::pair(compile_pattern(
                    R"(^save_checkpoint$|ModelCheckpoint.*\.on_(validation|train_epoch|train_batch)_end$)"),
                Phase::checkpoint),
      std::pair(compile_pattern(R"((ProgressBar|Logger|Monitor)\w*\.on_train_batch_end$)"), Phase::logging)};
  const auto groups = text.find('|') == std::string_view::npos ? std::nullopt : search(text, kRow);
  if (!groups) return torch_profiler_row(text);
  const auto* action = std::ranges::find_if(
      kActions, [&](const auto& each) { return contains_match((*groups)[1], each.first); });
  return ProfiledPhase{.phase = action == kActions.end() ? Phase::other : action->second,
                       .share = std::clamp(measure_of((*groups)[4]).value_or(0) / 100, 0.0, 1.0),
                       .seconds_each = measure_of((*groups)[2]).value_or(0),
                       .calls = count_of((*groups)[3]).value_or(0)};
}

}  // namespace trainpace::inline importing
