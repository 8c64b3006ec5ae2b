#pragma once

#include "lockstep/lockstep.hpp"
#include "support/weights.hpp"

// A small network and its data, for comparing one way of training with another.
namespace lockstep::test {

/// The most that two runs of a smooth network may drift apart in ten steps, and still agree.
constexpr double drift_limit = 1e-4;

/// "image" as `u8[8, 8, 3]`, "label" from 0 to 2, and "id".
Arrays pictures(std::int64_t count);

/// `pictures`, shuffled, flipped, cropped and batched.
data::Dataset augmented_pictures(std::int64_t count, std::int64_t batch);

/// A convolution, BatchNorm, swish, average pooling, dropout, and a Dense layer with a penalty.
Model smooth_model(std::uint64_t seed = 0);

/// With momentum, and the loss and metrics that suit `pictures`.
CompileOptions sgd_options();

/// |a - b| / |a - start|, over the arrays whose names hold `part` (and else the trainable weights).
double drift(const Arrays& a, const Arrays& b, const Arrays& start, const std::string& part = {});

struct Trained {
  Arrays start;
  Arrays weights;
  History history;
};

/// Ten steps of `fit` on `smooth_model`, in batches of 26.
Trained train_ten_steps(const Strategy& strategy);

}  // namespace lockstep::test
