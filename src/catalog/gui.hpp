// The labels of data/gui.toml.
#pragma once

#include <string>

#include "model/settings.hpp"

namespace trainpace {

// A fix for sd-scripts, as kohya_ss's GUI would have it. One that the GUI has no label for stays as it is.
std::string in_gui_labels(std::string fix, const Settings& settings);

}  // namespace trainpace
