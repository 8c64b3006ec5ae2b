#pragma once

#include <regex>

#include "support/process.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {

using Words = std::vector<std::string>;

inline const std::string job = LOCKSTEP_BIN "/cluster_job";

/// The time in which a job has to end once one of its ranks has failed.
inline constexpr std::chrono::seconds patience(30);

inline Outcome launch(Words launcher, const Words& command, ProcessOptions options) {
  launcher.insert(launcher.end(), command.begin(), command.end());
  // Open MPI keeps memory until the process ends.
  options.environment.emplace_back("ASAN_OPTIONS=detect_leaks=0");
  return run_process(launcher, options);
}

inline Outcome mpirun(const Words& command, ProcessOptions options = {}, int ranks = 2) {
  options.environment.insert(options.environment.end(),
                             {"GTEST_COLOR=no", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=vader,self",
                              "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_mpi_yield_when_idle=1",
                              "OMPI_MCA_odls_base_sigkill_timeout=0"});
  return launch({"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n",
                 std::to_string(ranks)},
                command, options);
}

inline std::ptrdiff_t matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), expression), {});
}

inline void expect_failure(const Outcome& outcome, const Words& patterns) {
  EXPECT_FALSE(outcome.timed_out) << outcome;
  EXPECT_NE(outcome.status, 0) << outcome;
  for (const std::string& pattern : patterns) {
    EXPECT_GT(matches(outcome.err, pattern), 0) << pattern << '\n' << outcome;
  }
}

inline void expect_agreement_with_one_process(const std::filesystem::path& folder) {
  const Trained alone = train_ten_steps(Strategy());
  const Arrays weights = read_safetensors(folder / "weights.safetensors");
  EXPECT_LT(drift(alone.weights, weights, alone.start), drift_limit);
}

}  // namespace lockstep::test
