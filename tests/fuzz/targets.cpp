#include "targets.hpp"

#include <array>
#include <fstream>
#include <sstream>

#include "base/text.hpp"
#include "capture/console/console_source.hpp"
#include "capture/python/interpreter.hpp"
#include "capture/python/line_table.hpp"
#include "capture/python/source_code.hpp"
#include "capture/set_up/installed.hpp"
#include "compare/compare.hpp"
#include "estimate/estimate.hpp"
#include "import/dataset/dataset.hpp"
#include "import/inputs.hpp"
#include "import/model/model_files.hpp"
#include "import/recording/derive.hpp"
#include "import/report/saved_report.hpp"
#include "import/text/skimmer.hpp"
#include "import/wandb/records.hpp"
#include "platform/linux/elf_symbols.hpp"
#include "platform/storage.hpp"
#include "platform/system.hpp"
#include "privacy/private_text.hpp"
#include "render/render.hpp"
#include "trial/launch.hpp"
#include "trial/saved_remedies.hpp"
#include "verdict/diagnose.hpp"

namespace trainpace {
namespace {

const std::filesystem::path& scratch() {
  static const TemporaryFolder kFolder;
  return kFolder.path();
}

std::filesystem::path as_file(const std::string& name, std::string_view bytes) {
  std::filesystem::path path = scratch() / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// What was read has to get through the rules and onto a page, too.
void show(const Report& report) {
  rendered(report);
  render_json(report);
  rendered(report, {.medium = Medium::html});
}

void explain(const std::string& name, std::string_view bytes) try {
  std::istringstream stream{std::string(bytes)};
  Imported imported;
  import_stream(name, stream, imported);
  show(diagnose(evidence_in(std::move(imported))));
} catch (const BadInput&) {
  return;
}

void text(std::string_view bytes) { explain("train.log", bytes); }

void documents(std::string_view bytes) {
  for (const char* name : {"config.toml", "config.yaml", "run.ipynb"}) explain(name, bytes);
}

void events(std::string_view bytes) { explain("events.out.tfevents", bytes); }

void trace(std::string_view bytes) { explain("step.pt.trace.json", bytes); }

// Hardly any change would pass a checksum, so the bytes are also taken for records, with a mark between them.
void wandb(std::string_view bytes) {
  explain("run.wandb", bytes);
  Imported imported;
  TrackedRun run("run.wandb");
  WandbReader reader(run);
  for (std::size_t start = 0; start < bytes.size();) {
    const std::size_t end = std::min(bytes.find("\xff\xff", start), bytes.size());
    reader.take(bytes.substr(start, end - start));
    start = end + 2;
  }
  reader.finish();
  run.finish(imported);
  show(diagnose(evidence_in(std::move(imported))));
}

void stores(std::string_view bytes) {
  as_file("mlflow/meta.yaml", "run_id: a\nexperiment_id: '0'\n");
  for (const char* name : {"mlflow/metrics/loss", "mlflow/metrics/system/gpu_0_utilization_percentage",
                           "mlflow/params/batch_size", "wandb/wandb-metadata.json",
                           "wandb/wandb-history.jsonl", "wandb/config.yaml", "wandb/requirements.txt"})
    as_file(name, bytes);
  for (const char* name : {"mlflow", "wandb"}) {
    Imported imported;
    import_store(scratch() / name, imported);
    show(diagnose(evidence_in(std::move(imported))));
  }
  explain("metrics.csv", "run_id,key,value,step,timestamp\n" + std::string(bytes));
}

void profile(std::string_view bytes) { explain("host.xplane.pb", bytes); }

void console(std::string_view bytes) {
  constexpr std::size_t kPiece = 61;
  for (const bool is_screen : {false, true}) {
    Recording recording;
    SecretMask secrets;
    CounterLog counters(recording);
    ConsoleSource source(recording, counters, secrets);
    for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
      const double now = ++recording.header.recorded_until;
      is_screen ? source.feed_screen(bytes.substr(at, kPiece), 40, 5, now)
                : source.feed(0, bytes.substr(at, kPiece), now);
      source.settle(now);
    }
    source.finish();
    diagnose(derive_evidence(recording));
  }
}

// The module's report, in a recording with ten of its steps.
void inspection(std::string_view bytes) {
  constexpr int kSteps = 10;
  Recording recording{.header = {.recorded_until = 2 * kSteps}};
  recording.processes.push_back({.pid = 1, .name = "python"});
  recording.inspection = {{.name = "0:report", .value = std::string(bytes)},
                          {.name = "0:counts", .value = "10 0 10"}};
  recording.counters.push_back({.kind = CounterKind::inspected, .process = 0});
  for (int step = 1; step <= kSteps; ++step)
    recording.points.push_back({.time = 2.0 * step, .value = step, .advanced = step, .updates = step});
  show(diagnose(derive_run(recording)));
}

// It looks at no line before the first ones have been read in full.
void skimmer(std::string_view bytes) {
  std::int64_t unread = Skimmer::kLinesReadInFull;
  Skimmer skimming(
      [&](const ConsoleLine&, const SkippedLines& skipped) {
        LogLine read = skipped.means.empty() ? LogLine{} : read_log_line({.text = skipped.text});
        skipped.average_timers(read);
        return (unread -= 1 + skipped.count) % 50 != 0 ? LineUse::progress : LineUse::special;
      },
      [](std::string_view) { return true; });
  while (unread > 0) skimming.take({});
  for (const std::string_view line : split(bytes, '\n')) {
    ++unread;
    skimming.take({.text = line});
  }
  skimming.flush();
  if (unread != 0) throw std::logic_error("lines were lost");
}

void private_text(std::string_view bytes) {
  PrivateText mask({"USER=ada", "HOME=/home/ada"}, PrivateText::Names::hidden);
  mask.hide(bytes);
  const auto words = split(bytes, ' ');
  SecretMask().mask_arguments({words.begin(), words.end()});
  SecretMask().mask_command(bytes);
  SecretMask().mask_value("option", bytes);
  SecretMask().mask(bytes);
}

void python_source(std::string_view bytes) {
  const PythonSource source(bytes);
  std::string all;
  for (int line = 0; line < 40; ++line) all += source.statement(line) + source.context(line);
}

void saved_report(std::string_view bytes) try {
  if (const auto run = read_saved_report(bytes, "report.json")) {
    const Baseline usual{.seconds_per_step = 1, .step_unit = "step", .samples_per_step = 8, .devices = 1};
    rendered(compare_runs(usual, run->baseline));
    render_json(compare_runs(run->baseline, usual));
  }
} catch (const BadInput&) {
  return;
}

void saved_remedies(std::string_view bytes) try {
  launch_with({"python", "train.py", "--batch_size", "2", "--grad_accum=4"},
              read_remedies(bytes, "fast.json"));
} catch (const BadInput&) {
  return;
} catch (const std::invalid_argument&) {
  return;
}

void models(std::string_view bytes) try {
  const Architecture model = trimmed(bytes).starts_with('{')
                                 ? model_from_config(bytes, "config.json")
                                 : model_from_safetensors(as_file("model.safetensors", bytes));
  rendered(estimate({.model = model, .cards = {card_named("3090")}}));
} catch (const BadRequest&) {
  return;
}

// Every address can be read, so pointers lead anywhere.
class Garbage final : public RemoteMemory {
 public:
  explicit Garbage(std::string_view bytes) : bytes_(bytes) {}

  bool read(Address address, std::span<std::byte> into) override {
    constexpr std::size_t kLongest = 1U << 16U;
    if (into.size() > kLongest) return false;
    for (std::byte& byte : into) byte = static_cast<std::byte>(bytes_[address++ % bytes_.size()]);
    return true;
  }

 private:
  std::string_view bytes_;
};

void interpreter(std::string_view bytes) {
  constexpr std::size_t kMostThreads = 3;
  if (bytes.empty()) return;
  for (const LineFormat format : {LineFormat{0}, LineFormat{1}, LineFormat{2}})
    line_at(format, bytes, bytes.front(), std::ssize(bytes));
  const InterpreterSearch search = open_interpreter(
      {{"Py_Version", 0}, {"PyCode_Type", 8}, {"_PyRuntime", 64}}, std::make_unique<Garbage>(bytes));
  if (!search.interpreter) return;
  std::vector<PythonThread> threads = search.interpreter->threads();
  threads.resize(std::min(threads.size(), kMostThreads));
  std::vector<PythonFrame> frames;
  for (const PythonThread& thread : threads) {
    search.interpreter->walk(thread, frames);
    for (const PythonFrame& frame : frames) std::ignore = search.interpreter->line_of(frame);
  }
}

void system_files(std::string_view bytes) {
  constexpr std::array<std::string_view, 1> kNames{"_PyRuntime"};
  elf_symbol_offsets(as_file("python", bytes), kNames);
  for (const char* name :
       {"1/stat", "1/status", "1/io", "1/schedstat", "1/smaps_rollup", "1/cgroup", "1/mountinfo",
        "self/mountinfo", "stat", "meminfo", "vmstat", "uptime", "pressure/cpu"})
    as_file(std::string("proc/") + name, bytes);
  for (const char* name : {"memory.max", "memory.current", "memory.stat", "cpu.max", "cpu.stat"})
    as_file(std::string("sys/fs/cgroup/") + name, bytes);
  const ProcessTable table(scratch());
  std::ignore = StorageProbe(table).mount_of(1, "/a");
  std::ignore = std::tuple(table.reading(1), table.age_seconds(1), table.proportional_memory(1),
                           table.machine_reading(table.confinement(1).value_or(ResourceLimits{})));
}

// What is read of a dataset's clips, and of an installed package.
void folders(std::string_view bytes) {
  count_dataset(as_file("clips/a.wav", bytes).parent_path());
  for (const char* name : {"torch-2.dist-info/METADATA", "torch/version.py", "torch/lib/libtorch_python.so"})
    as_file(std::string("packages/") + name, bytes);
  const std::array packages{scratch() / "packages"};
  SetUp found;
  add_installed(packages, found);
  add_architectures(packages, found);
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr auto kTargets = std::to_array<FuzzTarget>({
      {.name = "text", .take = text},
      {.name = "documents", .take = documents},
      {.name = "events", .take = events},
      {.name = "trace", .take = trace},
      {.name = "wandb", .take = wandb},
      {.name = "stores", .take = stores},
      {.name = "xplane", .take = profile},
      {.name = "console", .take = console},
      {.name = "inspection", .take = inspection},
      {.name = "skimmer", .take = skimmer},
      {.name = "private-text", .take = private_text},
      {.name = "python-source", .take = python_source},
      {.name = "saved-report", .take = saved_report},
      {.name = "saved-remedies", .take = saved_remedies},
      {.name = "models", .take = models},
      {.name = "folders", .take = folders},
      {.name = "interpreter", .take = interpreter},
      {.name = "system-files", .take = system_files},
  });
  return kTargets;
}

}  // namespace trainpace
