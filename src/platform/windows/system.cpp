#include "platform/system.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <random>

#include "platform/windows/console.hpp"
#include "platform/windows/process_details.hpp"
#include "platform/windows/queued_writer.hpp"
#include "platform/windows/roles.hpp"

// This header needs windows.h first.
#include <sddl.h>

namespace trainpace::inline platform {
namespace {

namespace fs = std::filesystem;

std::optional<QueuedWriter>& stderr_queue() {
  static std::optional<QueuedWriter> queue;
  return queue;
}

// Grants full access to this user and SYSTEM only. A drive without ACLs ignores it.
class PrivateAccess {
 public:
  PrivateAccess() {
    const std::string rules =
        fmt::format("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user_of_process(own_process_id()));
    ConvertStringSecurityDescriptorToSecurityDescriptorW(wide(rules).c_str(), SDDL_REVISION_1,
                                                         &attributes_.lpSecurityDescriptor, nullptr);
  }
  ~PrivateAccess() { LocalFree(attributes_.lpSecurityDescriptor); }
  PrivateAccess(const PrivateAccess&) = delete;
  PrivateAccess& operator=(const PrivateAccess&) = delete;

  SECURITY_ATTRIBUTES* get() { return &attributes_; }

 private:
  SECURITY_ATTRIBUTES attributes_{.nLength = sizeof(SECURITY_ATTRIBUTES)};
};

}  // namespace

const SystemTraits& this_system() {
  static constexpr SystemTraits kWindows{.is_windows = true, .list_separator = ';'};
  return kWindows;
}

double monotonic_seconds() {
  static auto* const kWithoutSleep =
      system_function<void WINAPI(PULONGLONG)>(L"kernelbase.dll", "QueryUnbiasedInterruptTimePrecise");
  if (ULONGLONG ticks = 0; kWithoutSleep != nullptr) {
    kWithoutSleep(&ticks);
    return seconds_in(static_cast<std::int64_t>(ticks));
  }
  LARGE_INTEGER count{};
  LARGE_INTEGER frequency{};
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&frequency);
  return static_cast<double>(count.QuadPart) / static_cast<double>(frequency.QuadPart);
}

double unix_seconds() {
  FILETIME now{};
  GetSystemTimePreciseAsFileTime(&now);
  return unix_time_of(std::bit_cast<std::int64_t>(now));
}

std::string utc_time(double unix_time, const char* strftime_format) {
  const auto whole = static_cast<std::time_t>(unix_time);
  std::tm parts{};
  if (gmtime_s(&parts, &whole) != 0) return "";
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), strftime_format, &parts)};
}

std::int64_t own_process_id() { return GetCurrentProcessId(); }

fs::path own_program() { return wide(ProcessTable().program_of(own_process_id())); }

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  return GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) != FALSE ? narrow(name.data()) : "";
}

std::optional<std::string> environment_variable(const char* name) {
  std::wstring value(GetEnvironmentVariableW(wide(name).c_str(), nullptr, 0), L'\0');
  value.resize(GetEnvironmentVariableW(wide(name).c_str(), value.data(), static_cast<DWORD>(value.size())));
  return value.empty() ? std::nullopt : std::optional(narrow(value));
}

std::vector<std::string> environment_entries() {
  return ProcessTable().initial_environment(own_process_id());
}

std::optional<fs::path> user_data_folder() {
  const auto folder = environment_variable("LOCALAPPDATA");
  return folder ? std::optional<fs::path>(*folder) : std::nullopt;
}

std::optional<std::string> read_file(const fs::path& path, std::size_t limit) {
  // Device paths are refused, since merely opening a named pipe would use up its one connection.
  if (with_forward_slashes(narrow(path.native())).starts_with("//./")) return std::nullopt;
  const SystemHandle file = open_shared(path.c_str(), GENERIC_READ);
  if (!file.is_open() || GetFileType(file.get()) != FILE_TYPE_DISK) return std::nullopt;
  std::string text;
  std::array<char, 65536> block{};
  for (DWORD count = 1; count > 0 && text.size() < limit; text.append(block.data(), count)) {
    const auto wanted = static_cast<DWORD>(std::min(block.size(), limit - text.size()));
    if (ReadFile(file.get(), block.data(), wanted, &count, nullptr) == FALSE) return std::nullopt;
  }
  return text;
}

void create_private_file(const fs::path& path) {
  const SystemHandle file(
      CreateFileW(path.c_str(), GENERIC_WRITE, 0, PrivateAccess().get(), CREATE_NEW, 0, nullptr));
  require_success(file.is_open(), "cannot create the file");
}

TemporaryFolder::TemporaryFolder()
    : path_(fs::temp_directory_path() /
            fmt::format("trainpace-{}-{:x}", own_process_id(), std::random_device{}())) {
  require_success(CreateDirectoryW(path_.c_str(), PrivateAccess().get()) != FALSE,
                  "cannot create a temporary folder");
}

void queue_stderr() {
  constexpr std::size_t kBytes = 1U << 20U;
  stderr_queue().emplace(kBytes,
                         [](std::string_view text) { write_own_text(GetStdHandle(STD_ERROR_HANDLE), text); });
}

void flush_stderr() {
  for (auto& queue = stderr_queue(); queue && !queue->flush(1);) {
  }
}

void write_to_stderr(std::string_view text) {
  if (auto& queue = stderr_queue()) {
    queue->put(text);
  } else {
    write_own_text(GetStdHandle(STD_ERROR_HANDLE), text);
  }
}

std::optional<TerminalTraits> terminal_of(StandardStream stream) {
  HANDLE handle = GetStdHandle(stream == StandardStream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  const auto view = view_of(handle);
  DWORD mode = 0;
  if (!view || GetConsoleMode(handle, &mode) == FALSE) return std::nullopt;
  // The "legacy console" refuses this mode.
  const bool takes_escapes = SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != FALSE;
  SetConsoleMode(handle, mode);
  return TerminalTraits{.columns = view->size.X,
                        .rows = view->size.Y,
                        .takes_escapes = takes_escapes,
                        .takes_unicode = takes_escapes};
}

bool wait_for_stop_request(double timeout_seconds) {
  catch_console_events();
  return wait_for_any({console_event_arrival()}, timeout_seconds);
}

void release_unused_memory() {}

}  // namespace trainpace::inline platform
