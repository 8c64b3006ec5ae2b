#pragma once

#include "cli/cli.hpp"
#include "io/csv_writer.hpp"

namespace lockstep::test {

/// For what a release's own binary wrote into tests/fixtures. That is never made again. `records`
/// has eight images of 4x4 bare pixels.
class OldRuns : public Cli {
 protected:
  /// Another processor rounds differently, so numbers are not held to their bits.
  static constexpr double tolerance = 1e-4;

  explicit OldRuns(const std::string& release) : fixtures(fs::path(LOCKSTEP_FIXTURES) / release) {
    Words all;
    for (int i = 0; i < 8; ++i) {
      std::string pixels;
      for (int p = 0; p < 16; ++p) {
        pixels += static_cast<char>((i % 2 == 0 ? p / 4 : p % 4) % 2 * 150 + i * 12);
      }
      all.push_back(
          example_bytes({{"img", Array::scalar(pixels)},
                         {"id", Array::scalar(fmt::format("r{}", i))},
                         {"way", Array::scalar<std::string>(i % 2 == 0 ? "across" : "down")},
                         {"tone", Array::scalar<std::string>(i < 4 ? "dark" : "light")}}));
    }
    write_text(records, tfrecord_bytes(all));
  }

  void copy(const std::string& fixture) const {
    fs::remove_all(run);
    fs::copy(fixtures / fixture, run, fs::copy_options::recursive);
  }

  /// Cells that begin with a digit are numbers.
  void expect_same_table(const fs::path& actual, const fs::path& expected) const {
    const auto ours = io::read_csv_exact(actual);
    const auto theirs = io::read_csv_exact(fixtures / expected);
    ASSERT_EQ(ours.size(), theirs.size());
    for (std::size_t row = 0; row < ours.size(); ++row) {
      ASSERT_EQ(ours[row].size(), theirs[row].size());
      for (std::size_t i = 0; i < ours[row].size(); ++i) {
        if (theirs[row][i].find_first_of("0123456789") == 0) {
          EXPECT_NEAR(std::stod(ours[row][i]), std::stod(theirs[row][i]), tolerance) << expected;
        } else {
          EXPECT_EQ(ours[row][i], theirs[row][i]) << expected;
        }
      }
    }
  }

  void expect_predictions(const std::string& folder, const std::string& data,
                          const std::string& expected) const {
    ASSERT_TRUE(
        ends(lockstep({"predict", folder, data, "--probabilities", "--out", at("p.csv")}), 0));
    expect_same_table(at("p.csv"), expected);
  }

  void expect_weights_of(const std::string& fixture) const {
    const Arrays ours = read_safetensors(run + "/weights.safetensors");
    for (const auto& [name, value] : read_safetensors(fixtures / fixture / "weights.safetensors")) {
      EXPECT_TRUE(near(ours[name], value, tolerance)) << name;
    }
  }

  fs::path fixtures;
  std::string records = at("a.tfrec");
};

}  // namespace lockstep::test
