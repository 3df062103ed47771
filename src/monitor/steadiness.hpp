// A cheap test of whether a long run is unchanged, so that it need not be diagnosed again.
#pragma once

#include "record/recording.hpp"

namespace trainpace::inline monitor {

class SteadinessWatch {
 public:
  // For how long the pace has been steady, with a finite loss and no new message.
  double steady_seconds(const Recording& recording);

 private:
  double steps_per_second_ = 0;
  double disturbed_at_ = 0;
};

}  // namespace trainpace::inline monitor
