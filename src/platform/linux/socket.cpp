#include "platform/socket.hpp"

#include <sys/socket.h>

namespace trainpace {

void listen_alone(std::uintptr_t socket) {
  const int on = 1;
  setsockopt(static_cast<int>(socket), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

}  // namespace trainpace
