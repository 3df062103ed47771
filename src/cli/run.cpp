#include "cli/commands.hpp"
#include "cli/past_runs.hpp"
#include "model/text.hpp"
#include "monitor/monitor.hpp"
#include "monitor/terminal_style.hpp"
#include "platform/system.hpp"

namespace trainpace {
namespace {

void report(const MonitorResult& result, const OutputOptions& output, const Format& format) {
  const Report verdict = conclude(result);
  if (output.file.empty() && format.medium != Medium::text) {
    write_to_stderr(render(verdict, format));
    return;
  }
  std::string text = render_text(verdict, style_of(StandardStream::error));
  if (result.saved_at) text += "Recording: " + printable(result.saved_at->string()) + "\n";
  // The file comes first: the terminal may be gone or blocked.
  try {
    if (!output.file.empty()) output.write_file(render(verdict, format));
  } catch (const UsageError& error) {
    text += "trainpace: warning: " + printable(error.what()) + "\n";
  }
  write_to_stderr(text);
}

}  // namespace

int run_command(const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("run needs a command, as in: trainpace run -- python train.py");
  const Format format = options.output.checked_format(StandardStream::error);
  const MonitorOptions monitoring{.command = options.command,
                                  .recording_path = checked_recording_path(options.record, options.output),
                                  .is_quiet = options.is_quiet,
                                  .on_finding = options.on_finding};
  run_wrapped(options.command,
              [&](WrappedCommand& command) { report(monitor(command, monitoring), options.output, format); });
}

}  // namespace trainpace
