#include "diagnose/compare/scaling.hpp"

#include <fmt/core.h>

#include "model/units.hpp"

namespace trainpace {

std::optional<Scaling> scaling_of(const Comparison& whole) {
  if (!whole.step_ratio || !whole.a.devices || !whole.b.devices || whole.a.devices == whole.b.devices)
    return std::nullopt;
  const bool b_has_more = whole.b.devices > whole.a.devices;
  const Baseline& few = b_has_more ? whole.a : whole.b;
  const Baseline& many = b_has_more ? whole.b : whole.a;
  Scaling scaling{.fewer = *few.devices, .more = *many.devices};
  // How much more one device does in a step of the larger run. An epoch is the same work, however it is
  // split.
  double work = 1;
  if (few.step_unit == "epoch" || few.step_unit == "sample") {
    work = scaling.fewer / scaling.more;
  } else if (few.samples_per_step && many.samples_per_step) {
    work = (*many.samples_per_step / scaling.more) / (*few.samples_per_step / scaling.fewer);
  } else {
    scaling.assumes_same_batch = true;
  }
  const Band& ratio = *whole.step_ratio;
  const Band inverse{.low = 1 / ratio.high, .typical = 1 / ratio.typical, .high = 1 / ratio.low};
  scaling.efficiency = (b_has_more ? inverse : ratio).times(work);
  if (few.expected_seconds_per_step && many.expected_seconds_per_step && few.step_unit == "step")
    scaling.expected_efficiency = work * *few.expected_seconds_per_step / *many.expected_seconds_per_step;
  return scaling;
}

std::string say_scaling(const Scaling& scaling) {
  const Band& efficiency = scaling.efficiency;
  return fmt::format(
      "{:.0f} devices do {:.2f}× the work of {:.0f} in the same time{}: a scaling efficiency of {} ({} to "
      "{}){}.",
      scaling.more, efficiency.typical * scaling.more / scaling.fewer, scaling.fewer,
      scaling.assumes_same_batch ? ", if each has the same batch" : "", say_percent(efficiency.typical),
      say_percent(efficiency.low), say_percent(efficiency.high),
      scaling.expected_efficiency ? ", where estimate expects " + say_percent(*scaling.expected_efficiency)
                                  : "");
}

}  // namespace trainpace
