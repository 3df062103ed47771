#include "cli/estimate_measured.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diagnose/inspected.hpp"
#include "estimate/from_run.hpp"
#include "estimate/measured.hpp"
#include "model/text.hpp"

namespace trainpace {
namespace {

// These change which kernels run, and only the model's layers can tell how.
constexpr std::array kNeedLayers{
    "seq-len",      "resolution", "audio-seconds",      "method",     "lora-rank",     "lora-targets",
    "weights",      "attention",  "grad-checkpointing", "fused-loss", "channels-last", "text-encoder",
    "encode-images"};

}  // namespace

std::optional<Architecture> measured_model_for(const Run& run, const EstimateOptions& options) {
  const Inspection* seen = inspection_of(run);
  if (seen == nullptr || !options.model.empty() || options.flags.contains("params") ||
      options.flags.contains("forward-gflops"))
    return std::nullopt;
  auto model = measured_model(*seen);
  if (!model) return std::nullopt;
  const auto* const other =
      std::ranges::find_if(kNeedLayers, [&](const char* name) { return options.flags.contains(name); });
  if (other != kNeedLayers.end()) {
    if (model_of(run)) return std::nullopt;
    throw UsageError(
        fmt::format("a measured job can be scaled to another GPU, batch, precision or number of GPUs, but "
                    "not by --{}; record "
                    "it again with that setting, or name its --model",
                    *other));
  }
  if (!seen->batch_size && options.flags.contains("batch"))
    throw UsageError(
        "the recording does not show the batch size, so the job cannot be scaled to another --batch");
  const Analysis analysis = analyse(run);
  const auto card = inspected_card(analysis);
  const auto seconds = computing_seconds(analysis);
  return card && seconds ? anchored(*model, *card, *seconds) : model;
}

void note_what_was_measured(const Architecture& model, Estimate& answer) {
  const auto& [seen, factor, card] = *model.measured;
  std::vector<std::string>& notes = answer.notes;
  notes.push_back(
      factor ? fmt::format(
                   "The kernels and the memory are measured, and the time is scaled from the pace on the {}.",
                   card)
             : "The kernels and the memory are measured. No pace on a known GPU was, so the time is the cost "
               "model's, and its range is wider.");
  if (factor > 2) {
    notes.push_back(
        fmt::format("The recorded run was {} slower than its kernels explain, and that is carried over. "
                    "`trainpace explain` may say why.",
                    say_factor(factor.value_or(1))));
  }
  if (seen.work && !seen.work->uncounted.empty())
    notes.push_back(fmt::format("The work of {} was not counted.", joined(seen.work->uncounted, ", ")));
  if (seen.share_of(KernelKind::recurrence) > 0)
    notes.emplace_back(
        "Recurrent layers are priced by their FLOPs alone. At a small batch they are far slower than that.");
  if (!seen.memory.activations && !seen.allocator)
    notes.emplace_back(
        "The memory for activations could not be measured, and is left out, so a batch may not fit.");
  if (!seen.batch_size)
    notes.emplace_back("The batch size was not seen, so a sample here is one whole batch.");
}

}  // namespace trainpace
