#pragma once

#include <fmt/core.h>

#include "data/pictures.hpp"
#include "lockstep/lockstep.hpp"
#include "support/process.hpp"
#include "support/testing.hpp"

/// Runs the built program as a user would, on a few tiny images that the tests write.
namespace lockstep::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Stripes that run across for kind 0 and down for kind 1, a little brighter with each `shade`.
inline std::string stripes(int kind, int shade, int side = 8) {
  std::string rows;
  for (int y = 0; y < side; ++y) {
    rows += '\0';
    for (int x = 0; x < side; ++x) rows += static_cast<char>((kind == 0 ? y : x) % 2 * 200 + shade);
  }
  return grey_png(side, side, rows);
}

inline std::string record(const std::string& image, std::int64_t label, const std::string& id) {
  return example_bytes({{"image", Array::scalar(image)},
                        {"class", Array::scalar(label)},
                        {"id", Array::scalar(id)}});
}

/// The number that follows `key` in a text.
inline double number_after(const std::string& key, const std::string& text) {
  const std::size_t at = text.find(key);
  if (at == std::string::npos) throw std::runtime_error("no " + key + " in " + text);
  return std::stod(text.substr(at + key.size()));
}

/// Whether a command ended with that status, and said each of `parts` on standard error.
inline testing::AssertionResult ends(const Outcome& outcome, int status, const Words& parts = {}) {
  const auto is_said = [&](const std::string& part) {
    return outcome.err.find(part) != std::string::npos;
  };
  const bool is_clean = status == 0 || (outcome.out.empty() && !is_said(".cpp:"));
  if (outcome.status == status && is_clean && std::ranges::all_of(parts, is_said)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

/// A folder with `images/across` and `images/down`, of four images each.
class Cli : public testing::Test {
 protected:
  Cli() {
    for (int shade = 0; shade < 4; ++shade) {
      write_text(dir / fmt::format("images/across/{}.png", shade), stripes(0, shade));
      write_text(dir / fmt::format("images/down/{}.png", shade), stripes(1, shade));
    }
  }

  [[nodiscard]] Outcome lockstep(Words words) const {
    words.insert(words.begin(), LOCKSTEP_PROGRAM);
    return run_process(words, {.environment = {"HF_HUB_OFFLINE=1", "HF_HUB_CACHE=" + at("hub")}});
  }

  /// Trains into `run`.
  [[nodiscard]] Outcome train(const std::string& data, Words options = {"--epochs", "1"}) const {
    options.insert(options.begin(), {"train", data, "--out", run});
    return lockstep(options);
  }

  [[nodiscard]] Outcome train_with_config(const std::string& text, Words options = {}) const {
    write_text(dir / "train.conf", text);
    options.insert(options.end(), {"--config", at("train.conf")});
    return train(images, options);
  }

  [[nodiscard]] std::string at(const std::string& name) const { return dir / name; }
  [[nodiscard]] std::string weights() const { return read_text(dir / "run/weights.safetensors"); }

  TempDir dir;
  std::string images = at("images");
  std::string run = at("run");
};

}  // namespace lockstep::test
