#pragma once

#include "support/errors.hpp"
#include "support/pretrained.hpp"
#include "support/weights.hpp"

namespace lockstep::test {

using recipes::Options;
using Words = std::vector<std::string>;

/// `photos` has 40 images, which is two batches for a frozen backbone, and `val` 6.
class PretrainedRecipe : public testing::Test {
 protected:
  PretrainedRecipe()
      : before_(set_log_sink([this](const LogMessage& message) { log += message.text + '\n'; })) {}
  ~PretrainedRecipe() override { set_log_sink(before_); }

  /// With the weights, at their least size, and in f32 on any processor.
  [[nodiscard]] Options small(Options options, const std::string& folder = "run") const {
    options.out = dir / folder;
    options.size = 32;
    options.weights = weights;
    options.running.precision = "f32";
    return options;
  }

  [[nodiscard]] recipes::Run train(const Options& options,
                                   const std::string& folder = "run") const {
    return recipes::train(photos, small(options, folder));
  }

  /// Starts again and again, and suspends each start at one of its first questions.
  [[nodiscard]] recipes::Run train_in_pieces(Options options, int& suspensions) const {
    int allowed = 0;
    options.should_suspend = [&] { return --allowed < 0; };
    for (suspensions = 0; suspensions < 100; ++suspensions) {
      allowed = suspensions % 5 == 4 ? 3 : suspensions % 2;
      try {
        return train(options);
      } catch (const Suspended&) {
        continue;
      }
    }
    throw std::logic_error("the run does not get on");
  }

  /// The work is suspended at the first question after `allowed` of them.
  void suspend(Options options, int allowed) const {
    options.should_suspend = [&] { return --allowed < 0; };
    ASSERT_THROW((void)train(options), Suspended);
  }

  [[nodiscard]] int times_logged(const std::string& text) const {
    int count = 0;
    for (std::size_t at = 0; (at = log.find(text, at)) != std::string::npos; ++at) ++count;
    return count;
  }

  TempDir dir;
  std::string photos = write_tinted(dir / "photos", 40);
  std::string val = write_tinted(dir / "val", 6, 100);
  std::string weights = write_pretrained(dir / "weights");
  std::string log;

 private:
  LogSink before_;
};

}  // namespace lockstep::test
