#pragma once

#include <optional>
#include <string>
#include <string_view>

// How a strategy is named.
namespace lockstep {

inline constexpr std::string_view strategy_names =
    "cpu, cpu:N, mpi, xla-cpu:N, gpu, tpu, mpi:gpu, mpi:tpu or auto";

/// The N of "KIND:N", `usual` for plain "KIND", and nothing for another kind.
std::optional<int> count_in(std::string_view name, std::string_view kind, int usual);

/// "gpu:h100" or "tpu:v5e-8", and not "gpu:2". Which there are is for the back end to say.
bool is_target(std::string_view name, std::string_view kind);

/// Fails unless it is well formed. It opens no device.
void check_strategy_name(const std::string& name);

}  // namespace lockstep
