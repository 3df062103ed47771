// A stand-in for Windows' pdh.dll, built against its header. It answers from the key `counters` of the JSON
// file that NVML_SCENARIO names: for each counter's English path, a value for each instance.
#include <windows.h>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <deque>
#include <fstream>
#include <string>

// They need windows.h first.
#include <pdh.h>
#include <pdhmsg.h>

namespace {

using Json = nlohmann::json;

Json& collected() {
  static Json counters = Json::object();
  return counters;
}

}  // namespace

PDH_STATUS WINAPI PdhOpenQueryW(LPCWSTR /*source*/, DWORD_PTR /*user*/, PDH_HQUERY* query) {
  *query = &collected();
  return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhAddEnglishCounterW(PDH_HQUERY /*query*/, LPCWSTR path, DWORD_PTR /*user*/,
                                        PDH_HCOUNTER* counter) {
  static std::deque<std::string> paths;
  *counter = &paths.emplace_back(path, path + wcslen(path));
  return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhCollectQueryData(PDH_HQUERY /*query*/) {
  const char* path = std::getenv("NVML_SCENARIO");
  const Json scenario = Json::parse(std::ifstream(path == nullptr ? "" : path), nullptr, false);
  if (!scenario.contains("counters")) return static_cast<PDH_STATUS>(PDH_NO_DATA);
  collected() = scenario.at("counters");
  return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhGetFormattedCounterArrayW(PDH_HCOUNTER counter, DWORD format, LPDWORD bytes,
                                               LPDWORD count, PPDH_FMT_COUNTERVALUE_ITEM_W items) {
  const Json values = collected().value(*static_cast<const std::string*>(counter), Json::object());
  if (values.empty() || format != PDH_FMT_DOUBLE) return static_cast<PDH_STATUS>(PDH_NO_DATA);
  std::size_t needed = 0;
  for (const auto& each : values.items())
    needed += sizeof *items + (sizeof(wchar_t) * (each.key().size() + 1));
  *count = static_cast<DWORD>(values.size());
  if (std::exchange(*bytes, static_cast<DWORD>(needed)) < needed)
    return static_cast<PDH_STATUS>(PDH_MORE_DATA);
  auto* name = reinterpret_cast<wchar_t*>(items + *count);
  for (const auto& each : values.items()) {
    *items++ = {.szName = name, .FmtValue = {.CStatus = PDH_CSTATUS_VALID_DATA, .doubleValue = each.value()}};
    name = std::copy(each.key().begin(), each.key().end(), name);
    *name++ = L'\0';
  }
  return ERROR_SUCCESS;
}
