#include "monitor/announcer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "import/recording/derive.hpp"
#include "measure/pace/gaps.hpp"
#include "render/render.hpp"
#include "verdict/diagnose.hpp"

namespace trainpace::inline monitor {
namespace {

constexpr double kSettledSeconds = 60;
constexpr double kSettledSteps = 5;
constexpr double kLatestFirstVerdictSeconds = 180;
constexpr double kNoStepsSeconds = 300;
// At this interval, a spill is seen, confirmed and announced well within a minute.
constexpr double kGlanceSeconds = 25;
constexpr double kSecondLookSeconds = 5;
constexpr double kSteadyWaitSeconds = 200;

double silent_seconds(const Recording& recording) {
  const double now = recording.header.recorded_until;
  return recording.points.empty() ? 0 : now - recording.points.back().time;
}

bool has_settled(const Report& report) {
  const Basis& basis = report.basis;
  return basis.training_seconds >= kLatestFirstVerdictSeconds ||
         (basis.training_seconds >= kSettledSeconds && basis.steps.value_or(kSettledSteps) >= kSettledSteps);
}

// A finding is serious if it is a fault, is more than a suspect, and is not a symptom of another finding.
bool is_serious(const Finding& finding, const Report& report) {
  const auto is_sure = [](const Finding& each) {
    return each.is_fault() && each.confidence != Confidence::possible;
  };
  return is_sure(finding) && std::ranges::none_of(report.findings, [&](const Finding& cause) {
           return &cause < &finding && is_sure(cause) && std::ranges::count(cause.explains, finding.id) > 0;
         });
}

void tell(const Finding& finding, News& news) {
  news.lines += printable(fmt::format("trainpace: {} ({}){}", finding.summary, finding.id.text(),
                                      finding.fixes.empty() ? "" : " Fix: " + finding.fixes.front().text())) +
                "\n";
  news.findings.push_back(finding);
}

}  // namespace

bool Announcer::is_due(const Recording& recording) {
  const double now = recording.header.recorded_until;
  if (!seen_once_.empty() && now - last_look_ >= kSecondLookSeconds) return true;
  if (now - std::max(last_glance_, last_look_) >= kGlanceSeconds) {
    last_glance_ = now;
    // A rule may need minutes to be sure of what a change means, so the looks thin out only gradually.
    if (now - last_look_ >= std::min(steadiness_.steady_seconds(recording) / 3, kSteadyWaitSeconds))
      return true;
  }
  if (now < next_look_) return false;
  if (!gave_first_verdict_ && now >= kSettledSeconds) return true;
  return silent_seconds(recording) >= kShortestStallSeconds;
}

void Announcer::tell_of_stall(const Run& run, const Report& report, News& news) {
  const std::vector<Gap> gaps = find_gaps(run);
  const auto stall = std::ranges::find(report.findings, FindingId("stall"), &Finding::id);
  if (stall == report.findings.end() || !is_serious(*stall, report)) return;
  // Ranks that hang before the first step leave no gap between steps.
  if (!gaps.empty() && (gaps.back().recovered || gaps.back().kind == GapKind::working)) return;
  const double start = gaps.empty() ? 0 : gaps.back().span.start;
  told_.insert(stall->id);
  if (std::exchange(announced_stall_start_, start) != start) tell(*stall, news);
}

// A finding must show in two looks in a row. Only a spill may precede the first verdict, which it delays.
void Announcer::tell_of_findings(const Report& report, News& news) {
  const std::set<FindingId> seen_before = std::exchange(seen_once_, {});
  for (const Finding& finding : untold(report)) {
    if (finding.id == "stall" || (!gave_first_verdict_ && finding.id != "vram-spill")) continue;
    if (seen_before.contains(finding.id)) {
      told_.insert(finding.id);
      tell(finding, news);
    } else {
      seen_once_.insert(finding.id);
    }
  }
}

News Announcer::look(const Recording& recording) {
  const Evidence evidence = derive_evidence(recording, Trainings::latest_of_each_job);
  News news{.report = diagnose(evidence)};
  const Report& report = news.report;
  const Run& run = evidence.runs[report.judged_run];
  const double now = last_look_ = recording.header.recorded_until;
  const double silent = silent_seconds(recording);
  // The interval is a tenth of the time waited so far, so a long wait costs few diagnoses.
  next_look_ = now + std::max(1.0, (silent >= kShortestStallSeconds ? silent : std::min(now, 300.0)) / 10);

  tell_of_stall(run, report, news);
  const bool is_stalled = told_.contains("stall") && silent >= kShortestStallSeconds;
  if (!gave_first_verdict_ && !is_stalled && has_settled(report)) {
    gave_first_verdict_ = true;
    news.lines += render_first_verdict(report, style_);
    // The first verdict names the top finding, so that one counts as announced.
    if (!report.findings.empty() && is_serious(report.findings.front(), report) &&
        told_.insert(report.findings.front().id).second)
      news.findings.push_back(report.findings.front());
  }
  tell_of_findings(report, news);
  if (!run.progress.first_step_time && run.seconds >= kNoStepsSeconds && !std::exchange(said_no_steps_, true))
    news.lines += rendered(report, {.style = style_});
  return news;
}

std::vector<Finding> Announcer::untold(const Report& report) const {
  std::vector<Finding> findings;
  for (const Finding& finding : report.findings) {
    if (is_serious(finding, report) && !told_.contains(finding.id)) findings.push_back(finding);
  }
  return findings;
}

}  // namespace trainpace::inline monitor
