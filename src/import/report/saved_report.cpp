#include "import/report/saved_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/pattern.hpp"
#include "import/decoder.hpp"
#include "import/inputs.hpp"

namespace trainpace::inline importing {
namespace {

using Json = nlohmann::json;

std::optional<double> positive(const Json& object, const char* key, double limit = 1e12) {
  const double value = object.value(key, 0.0);
  return value > 1e-9 && value < limit ? std::optional(value) : std::nullopt;
}

Baseline baseline_in(const Json& saved) {
  return {.started_unix_seconds = positive(saved, "started_unix_seconds"),
          .is_recorded = saved.value("recorded", false),
          .seconds_per_step = positive(saved, "seconds_per_step"),
          .noise = std::min(1.0, positive(saved, "noise").value_or(0.1)),
          .step_unit = saved.value("step_unit", "step"),
          .samples_per_step = positive(saved, "samples_per_step"),
          .steps_per_epoch = positive(saved, "steps_per_epoch"),
          .devices = positive(saved, "devices"),
          .expected_seconds_per_step = positive(saved, "expected_seconds_per_step"),
          .phases = saved.value("phases", SecondsByName{}),
          .functions = saved.value("functions", SecondsByName{}),
          .packages = saved.value("packages", SecondsByName{}),
          .operators = saved.value("operators", SecondsByName{}),
          .flops_per_step = positive(saved, "flops_per_step", 1e30),
          .set_up = saved.value("set_up", SetUp{}),
          .inspected = saved.value("inspected", std::set<std::string>{}),
          .faults = saved.value("faults", std::map<std::string, std::string>{})};
}

}  // namespace

bool starts_like_a_report(std::string_view head) {
  static const Pattern kStart =
      compile_pattern(R"re(^[^{"]{0,38}\{\s*"schema": *\d+,\s*"(?:verdict|baseline)": *\{)re");
  return contains_match(Decoder(head).decode(std::string(head)), kStart);
}

std::optional<PastRun> read_saved_report(std::string_view bytes, const std::string& name) try {
  if (!starts_like_a_report(bytes.substr(0, 256))) return std::nullopt;
  // A pasted report may have a code fence or a remark around it.
  const std::string text = Decoder(bytes.substr(0, 256)).decode(std::string(bytes));
  const Json root = Json::parse(text.substr(text.find('{'), text.rfind('}') + 1 - text.find('{')));
  if (!root.contains("baseline")) throw BadInput(fmt::format("{} is a report, but not of a run", name));
  // Values are read by path, since copying a deeply nested one would overflow the stack.
  const auto word = [&](const char* path, const char* fallback) {
    return root.value(Json::json_pointer(path), std::string(fallback));
  };
  const std::string status = word("/verdict/status", "unknown");
  return PastRun{.status = status,
                 .summary = word("/verdict/summary", ""),
                 .first_finding = status == "problem" ? word("/findings/0/id", "") : "",
                 .baseline = baseline_in(root["baseline"])};
} catch (const Json::exception&) {
  throw BadInput(fmt::format("{} is a report that is cut short or damaged", name));
}

}  // namespace trainpace::inline importing
