// The trainers of data/trainers.toml: how to recognise each, and how it counts and prints.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "evidence/flags.hpp"
#include "evidence/run.hpp"

namespace trainpace::inline catalog {

// What a trainer's step counter counts.
enum class CounterScope : std::uint8_t { unknown, whole_run, epoch_from_zero };
enum class StepKind : std::uint8_t { unknown, batch, optimizer };

// The table's comments explain these.
struct Trainer {
  std::string id;
  std::size_t row = 0;  // Its index in the table, where more specific trainers come first.
  // The ends of its files' paths, and the pattern of a line that shows it.
  std::vector<std::string> files;
  std::string text;
  std::string framework;
  std::string package;
  CounterScope counter = CounterScope::unknown;
  StepKind step = StepKind::unknown;
  std::string sample;
  bool prints_mean_rate = false;
  bool is_diffusion = false;
  bool times_data_apart = false;
  bool sorts_by_length = false;
  bool batch_is_for_all_devices = false;
  std::string endless;
  std::optional<double> default_max_steps;
  bool epochs_override_steps = false;
  bool has_gui = false;
  bool mixes_in_fp16 = false;
  bool takes_overrides = false;
  bool recomputes = false;
  std::optional<double> default_workers;
  bool saves_by_updates = false;
  bool validates_unseen = false;
  bool validates_by_epochs = false;
  bool rank_is_lora = false;
  std::string epoch_length;
  std::string model_at_512;
  std::string only_model;
  Flags usual;
};

inline bool grows_trees(const Trainer& trainer) { return trainer.framework == "trees"; }

// An unknown id gets the entry for a plain loop.
const Trainer& trainer_named(std::string_view id);

// The run's trainer, or for a loop of the user's own, the entry for its framework.
const Trainer& trainer_to_advise(const Run& run);

// The id of the trainer that these source files belong to.
std::string recognise_trainer(const std::set<std::string_view>& files);

// The trainer that a line of text points to, or null.
const Trainer* trainer_shown_by(std::string_view line);

// Whether gradient checkpointing is on, by a setting or by the trainer's default.
bool recomputes(const Run& run);

}  // namespace trainpace::inline catalog
