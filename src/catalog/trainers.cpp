#include "catalog/trainers.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "catalog/messages.hpp"
#include "catalog/table.hpp"

namespace trainpace::inline catalog {
namespace {

const std::vector<Trainer>& descriptions() {
  static const auto kDescriptions = [] {
    std::vector<Trainer> result;
    for (const Table& row : Table::load("trainers").rows("trainer")) {
      result.push_back(
          {.id = row.text("id"),
           .row = result.size(),
           .files = row.texts("files"),
           .text = row.text_or("text", ""),
           .framework = row.text_or("framework", "pytorch"),
           .package = row.text_or("package", ""),
           .counter = row.choice<CounterScope>("counter", {"unknown", "whole_run", "epoch_from_zero"}),
           .step = row.choice<StepKind>("step", {"unknown", "batch", "optimizer"}),
           .sample = row.text_or("sample", "sample"),
           .prints_mean_rate = row.flag("mean_rate"),
           .is_diffusion = row.flag("diffusion"),
           .times_data_apart = row.flag("times_data_apart"),
           .sorts_by_length = row.flag("sorts_by_length"),
           .batch_is_for_all_devices = row.flag("batch_is_for_all_devices"),
           .endless = row.text_or("endless", ""),
           .default_max_steps = row.number("default_max_steps"),
           .epochs_override_steps = row.flag("epochs_override_steps"),
           .has_gui = row.flag("has_gui"),
           .mixes_in_fp16 = row.flag("mixes_in_fp16"),
           .takes_overrides = row.flag("takes_overrides"),
           .recomputes = row.flag("recomputes"),
           .default_workers = row.number("default_workers"),
           .saves_by_updates = row.flag("saves_by_updates"),
           .validates_unseen = row.flag("validates_unseen"),
           .validates_by_epochs = row.flag("validates_by_epochs"),
           .rank_is_lora = row.flag("rank_is_lora"),
           .epoch_length = row.text_or("epoch_length", ""),
           .model_at_512 = row.text_or("model_at_512", ""),
           .only_model = row.text_or("only_model", ""),
           .usual = flags_in(row.texts("usual"))});
    }
    return result;
  }();
  return kDescriptions;
}

}  // namespace

const Trainer& trainer_named(std::string_view id) {
  const auto found = std::ranges::find(descriptions(), id, &Trainer::id);
  return found == descriptions().end() ? descriptions().back() : *found;
}

const Trainer& trainer_to_advise(const Run& run) {
  const Trainer& named = trainer_named(run.trainer);
  if (&named != &descriptions().back()) return named;
  if (!run.gpu_pool_owner.empty()) return trainer_named(lowercase(run.gpu_pool_owner));
  // Stacks would have shown another framework, so its package is merely installed.
  if (run.stacks.available || run.trace || run.packages.contains("torch") || has_message(run, "pytorch"))
    return named;
  const auto shown = std::ranges::find_if(
      descriptions(), [&](const Trainer& each) { return run.packages.contains(each.package); });
  return shown == descriptions().end() ? named : *shown;
}

std::string recognise_trainer(const std::set<std::string_view>& files) {
  for (const Trainer& trainer : descriptions()) {
    for (const std::string& ending : trainer.files) {
      if (std::ranges::any_of(files, [&](std::string_view file) { return file.ends_with(ending); })) {
        return trainer.id;
      }
    }
  }
  return descriptions().back().id;
}

const Trainer* trainer_shown_by(std::string_view line) {
  static const PatternSet kPatterns = [] {
    std::vector<std::string> patterns;
    for (const Trainer& trainer : std::span(descriptions()).first(descriptions().size() - 1))
      patterns.push_back(trainer.text);
    return PatternSet(patterns);
  }();
  const std::vector<int> matches = kPatterns.matching(line);
  return matches.empty() ? nullptr : &descriptions().at(static_cast<std::size_t>(matches.front()));
}

bool recomputes(const Run& run) {
  return run.settings.is(Setting::gradient_checkpointing, "true") ||
         (trainer_named(run.trainer).recomputes &&
          !run.settings.is(Setting::gradient_checkpointing, "false"));
}

}  // namespace trainpace::inline catalog
