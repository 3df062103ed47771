// A Linux terminal's window does not affect the processes in it.
#include "platform/console_watch.hpp"

namespace trainpace {

ConsoleWatch::ConsoleWatch(Pid /*pid*/) {}

void ConsoleWatch::add_to(MachineReading& /*machine*/) {
}  // NOLINT(readability-convert-member-functions-to-static)

}  // namespace trainpace
