#include "monitor/monitor.hpp"

#include <system_error>
#include <utility>

#include "derive/derive.hpp"
#include "diagnose/diagnose.hpp"
#include "model/text.hpp"
#include "monitor/announcer.hpp"
#include "monitor/recorder.hpp"
#include "monitor/saver.hpp"
#include "monitor/speaker.hpp"
#include "monitor/terminal_style.hpp"
#include "platform/program.hpp"
#include "platform/system.hpp"
#include "render/render.hpp"

namespace trainpace {

MonitorResult monitor(WrappedCommand& command, const MonitorOptions& options) {
  const double start = monotonic_seconds();
  const auto now = [start] { return monotonic_seconds() - start; };
  const auto terminal = terminal_of(StandardStream::error);
  Speaker voice(terminal && terminal->takes_escapes);
  Recorder recorder({.command = options.command, .environment = environment_entries(), .pid = command.pid()},
                    start);
  const auto say = [&](const std::string& lines) {
    recorder.console().expect_echo(lines);
    write_to_stderr(voice.amid_the_run(lines));
  };
  const auto pass_on = [&](const std::vector<Finding>& findings) {
    if (options.on_finding.empty()) return;
    try {
      for (const Finding& finding : findings)
        recorder.leave_out(start_shell_command(options.on_finding, render_json(finding)));
    } catch (const std::system_error& error) {
      say("trainpace: warning: --on-finding: " + printable(error.what()) + "\n");
    }
  };
  Saver saver(options.recording_path, say);
  Announcer announcer(style_of(StandardStream::error));
  const bool has_listener = !options.is_quiet || !options.on_finding.empty();
  const auto note_signal = [&] {
    if (const auto signal = command.take_ending_signal()) recorder.on_signal(*signal, now());
  };

  std::optional<ExitStatus> status;
  for (double next_tick = 0; !status; status = command.exit_status()) {
    if (const auto chunk = command.next_output(next_tick - now())) {
      voice.hear(*chunk);
      recorder.on_output(*chunk, chunk->monotonic_time - start);
    }
    if (now() < next_tick) continue;
    note_signal();
    next_tick = recorder.tick(now());
    saver.save_if_due(recorder.recording(), now());
    if (!has_listener || recorder.is_paused() || !announcer.is_due(recorder.recording())) continue;
    const News news = announcer.look(recorder.recording());
    // First, since the terminal may be blocked.
    pass_on(news.findings);
    if (!options.is_quiet && !news.lines.empty()) say(news.lines);
  }

  note_signal();
  recorder.finish(now(), *status);
  auto saved_at = saver.finish(recorder.recording());
  Run run = derive_run(recorder.recording());
  if (!options.on_finding.empty()) pass_on(announcer.untold(diagnose(run)));
  write_to_stderr(voice.end_line());
  return {.run = std::move(run), .saved_at = std::move(saved_at)};
}

}  // namespace trainpace
