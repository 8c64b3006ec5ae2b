#pragma once

#include "lockstep/model.hpp"

namespace lockstep {

/// An output's target in a batch, by the rule at `Examples`. The feature `other` is not one.
Tensor find_target(const Layer& model, const std::string& output, const Tensors& batch,
                   const std::string& other = {});

/// How one output is trained and scored, with its running totals.
class Head {
 public:
  /// What holds for all heads in one step.
  struct Step {
    const Layer& model;
    const Tensors& batch;
    Mode mode;
    /// 1 for each row that counts, and 0 for padding. Undefined, all rows count.
    Tensor present;
    /// How much of each row is its own. Undefined unless the batch has been mixed.
    Tensor own_share;
  };

  Head(const Model& model, const std::string& name, const CompileOptions& options);

  /// Inside a step: counts the batch, and returns what each row adds to the total loss.
  [[nodiscard]] Tensor score(const Tensors& outputs, const Step& step) const;
  /// With this head's own loss, where there are several heads.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  [[nodiscard]] Tensor sample_weights(const Step& step, std::int64_t rows) const;
  [[nodiscard]] Tensor row_losses(const Tensor& output, const Tensor& target, Mode mode) const;

  std::string name_;
  /// With the blanks filled in, and metrics of its own.
  OutputOptions options_;
  std::optional<Metric> own_loss_;
};

}  // namespace lockstep
