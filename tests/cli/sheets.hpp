#pragma once

#include <map>
#include <sstream>

#include "cli/cli.hpp"
#include "io/csv_writer.hpp"

namespace lockstep::test {

using Table = std::vector<Words>;

inline Words words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// Runs command lines of the shell's in the test's folder.
class InFolder : public Cli {
 protected:
  [[nodiscard]] Outcome sh(const std::string& line) const {
    // A whole job takes minutes under the sanitizers.
    return run_process({"bash", "-ec", R"(cd "$1"; lockstep() { "$0" "$@"; }; )" + line,
                        LOCKSTEP_PROGRAM, dir.path()},
                       {.environment = {"HF_HUB_OFFLINE=1", "HF_HUB_CACHE=" + at("hub")},
                        .time_limit = std::chrono::seconds(280)});
  }

  [[nodiscard]] Table csv(const std::string& name) const { return io::read_csv_exact(dir / name); }

  /// A header, and a line for each number from 0 up to `count`.
  void write_rows(const std::string& name, const std::string& header, int count,
                  const std::function<std::string(int)>& line) const {
    std::string text = header + "\n";
    for (int i = 0; i < count; ++i) text += line(i) + "\n";
    write_text(dir / name, text);
  }
};

/// Two columns from 0 to 1 that have nothing to do with each other.
inline double a_of(int i) { return i * 37 % 101 / 100.0; }
inline double b_of(int i) { return i * i * 13 % 103 / 102.0; }

}  // namespace lockstep::test
