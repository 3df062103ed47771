// Joins the recordings that several nodes made of one job into one run. Clocks of different machines are
// compared only to match executions of a job that some nodes did not record.
#pragma once

#include <cstddef>
#include <vector>

#include "evidence/run.hpp"
#include "record/recording.hpp"

namespace trainpace::inline importing {

class RunGatherer {
 public:
  // Once a few nodes of a job are in, further ones are coarsened, so that hundreds of ranks fit in memory.
  [[nodiscard]] std::size_t room_for_whole_nodes() const;
  static std::vector<Run> runs_of(Recording recording, bool coarsens_further_nodes);
  void add(std::vector<Run> runs);
  // Returns the runs in the order of their first recordings.
  std::vector<Run> joined() &&;

 private:
  std::vector<Run> runs_;
  std::size_t parts_ = 0;
};

}  // namespace trainpace::inline importing
