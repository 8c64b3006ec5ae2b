#pragma once

#include <memory>

#include "recipes/cases.hpp"
#include "recipes/predictions.hpp"
#include "recipes/report/pictures.hpp"

namespace lockstep::recipes {

/// How one head does on a set of examples.
class Findings {
 public:
  virtual ~Findings() = default;

  virtual void add(const Case& each) = 0;
  /// A section of a page. `unit` is what the examples are called.
  [[nodiscard]] virtual std::string to_html(Pictures& pictures, const std::string& unit) const = 0;
};

/// Scores for each class, the confusion matrix and the most confident mistakes.
std::unique_ptr<Findings> class_findings(const std::vector<std::string>& classes);
/// Scores for each tag, and the most confident mistakes.
std::unique_ptr<Findings> tag_findings(const Outputs& outputs);
/// Scores for each target, predicted against true, and the worst misses. `deviations` put the
/// targets' errors on one scale.
std::unique_ptr<Findings> quantity_findings(const std::vector<std::string>& targets,
                                            std::span<const float> deviations);

/// "0.750", or a dash where the whole is 0.
std::string share_text(std::int64_t part, std::int64_t whole);

/// The examples on which a model does worst.
class Misses {
 public:
  /// `title` heads them, and `measure` is the name of the figure that goes with each.
  Misses(std::string title, std::string measure)
      : title_(std::move(title)), measure_(std::move(measure)) {}

  struct Text {
    std::string actual;
    std::string predicted;
    std::string figure;
    /// The output that is most to blame, whose heat map is shown.
    std::size_t unit;
  };
  /// `describe` is called only if the example is among the worst so far.
  void add(const Case& each, double badness, const std::function<Text()>& describe);
  /// Pictures, or for a table's rows a table.
  [[nodiscard]] std::string to_html(Pictures& pictures) const;

 private:
  struct Miss {
    std::string id;
    std::int64_t position;
    double badness;
    Text text;
    Pictures::Claim claim;
  };

  std::string title_;
  std::string measure_;
  /// The worst first.
  std::vector<Miss> worst_;
};

}  // namespace lockstep::recipes
