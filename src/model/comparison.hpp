// The answer of `compare`: run B, judged against run A.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/baseline.hpp"
#include "model/report.hpp"

namespace trainpace {

enum class Direction : std::uint8_t { slower, faster, same, unknown };

// A side is empty where it is not set.
struct Difference {
  std::string name;
  std::string kind;
  std::string a;
  std::string b;

  [[nodiscard]] std::string say() const {
    return name + " " + (a.empty() ? "not set" : a) + " → " + (b.empty() ? "not set" : b);
  }
};

// Seconds a step.
struct Shift {
  std::string name;
  double a = 0;
  double b = 0;
};

struct ComparedInput {
  std::string name;
  Timeline timeline;  // empty for a saved report
};

// Of the run on more devices, against the one on fewer.
struct Scaling {
  double fewer = 1;
  double more = 1;
  Band efficiency;  // 1 where each device does as much in a second as before
  std::optional<double> expected_efficiency;
  bool assumes_same_batch = false;  // for each device
};

struct Comparison {
  Direction direction = Direction::unknown;
  std::string summary;
  Baseline a;
  Baseline b;
  ComparedInput input_a;
  ComparedInput input_b;
  std::optional<Band> step_ratio;
  std::optional<Band> sample_ratio;
  std::optional<double> work_ratio;
  std::optional<Scaling> scaling;
  std::vector<Shift> phases;  // those that account for most come first
  std::vector<Shift> functions;
  std::vector<Difference> differences;  // the likeliest culprit first
  std::vector<Finding> findings;
  std::vector<std::string> notes;
};

// A line of `runs`.
struct PastRun {
  std::string id;
  std::string recording;  // empty if only its summary is left
  std::string status;
  std::string summary;
  std::string first_finding;  // if the status is "problem"
  Baseline baseline;
};

}  // namespace trainpace
