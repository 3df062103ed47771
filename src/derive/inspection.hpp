// Joins what `run --inspect` recorded to the rest of a run.
#pragma once

#include <vector>

#include "derive/tracks.hpp"
#include "model/evidence.hpp"
#include "model/recording.hpp"

namespace trainpace {

// Comes after the run's progress is known. What was measured replaces the settings that were stated.
void add_inspection(const Recording& recording, const std::vector<Track>& tracks, Id main_process, Run& run);

}  // namespace trainpace
