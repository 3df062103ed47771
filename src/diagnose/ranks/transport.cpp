#include "diagnose/ranks/transport.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/signs.hpp"
#include "model/units.hpp"

namespace trainpace {
namespace {

// On any node, since one without InfiniBand slows all.
std::optional<std::string> first_sign(const Run& run, std::optional<std::string> (*sign_in)(const Run&)) {
  for (const Node& node : nodes_of(run)) {
    if (auto sign = sign_in(*node.run)) return sign;
  }
  return std::nullopt;
}

std::optional<std::string> sockets_in(const Run& node) {
  for (const char* id : {"nccl-sockets", "nccl-via-sockets"}) {
    if (const TellingMessage* message = message_of(node, id)) return quoted(*message);
  }
  if (value_in(node.set_up, "variable:NCCL_IB_DISABLE") == "1") return "NCCL_IB_DISABLE=1 is set";
  if (value_in(node.set_up, "network:rdma") == "hidden")
    return fmt::format("{} has an RDMA adapter, but the job cannot see /dev/infiniband",
                       node.hosts.front().name);
  if (value_in(node.set_up, "network:rdma") == "none")
    return fmt::format("{} shows no InfiniBand or other RDMA adapter", node.hosts.front().name);
  return std::nullopt;
}

std::optional<std::string> no_peer_access_in(const Run& node) {
  for (const char* name : {"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"}) {
    if (value_in(node.set_up, fmt::format("variable:{}", name)) == "1")
      return fmt::format("{}=1 is set", name);
  }
  const TellingMessage* message = message_of(node, "nccl-via-host");
  return message == nullptr ? std::nullopt : std::optional(quoted(*message));
}

}  // namespace

SlowExchange reason_for_slow_exchange(const Analysis& analysis, const std::vector<RankState>& ranks) {
  const Run& run = *analysis.run;
  const bool spans_machines =
      std::ranges::any_of(ranks, [&](const RankState& rank) { return rank.host() != ranks.front().host(); });
  const bool is_sharded = run.distribution.is_sharded || has_sign(run, "sharded");
  const std::string accumulate =
      "give each step more work: a larger batch, or accumulate gradients over several under no_sync()";
  // Without a GPU there is no NCCL, and sockets are what gloo is for.
  const auto sockets = spans_machines && run.uses_gpu ? first_sign(run, sockets_in) : std::nullopt;
  if (sockets && is_sharded) {
    return {.words = "the weights are sharded over Ethernet, and cross it at every step",
            .evidence = {*sockets},
            .fixes = {"shard only within a machine (hybrid sharding), or use plain DDP if the model fits"},
            .is_in_the_set_up = true};
  }
  if (sockets) {
    return {
        .words = "the machines use sockets in place of InfiniBand",
        .evidence = {*sockets},
        .fixes = {"enable RDMA, if the machines have it (in a container, mount /dev/infiniband)", accumulate},
        .is_in_the_set_up = true};
  }
  if (const auto sign = run.uses_gpu ? first_sign(run, no_peer_access_in) : std::nullopt) {
    return {.words = "the GPUs have no peer-to-peer path, so their data goes through the host",
            .evidence = {*sign},
            .fixes = {"drop that setting unless it cures a hang, and check the paths with nvidia-smi topo -m",
                      accumulate},
            .is_in_the_set_up = true};
  }
  SlowExchange reason{
      .words = is_sharded ? "a step has too little work for the sharded weights that it gathers"
                          : "a step has too little work for what it exchanges",
      .fixes = {is_sharded ? "use a larger batch, or plain DDP if the model fits" : accumulate,
                "use fewer ranks, which may be as fast"}};
  if (const auto step = analysis.batch_step_seconds())
    reason.evidence.push_back("a step takes " + say_duration(*step));
  if (run.uses_gpu)
    reason.fixes.emplace_back("run once with NCCL_DEBUG=INFO, which shows the paths that NCCL takes");
  return reason;
}

}  // namespace trainpace
