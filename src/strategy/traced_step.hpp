#pragma once

#include "strategy/ranks.hpp"
#include "strategy/reports.hpp"

namespace lockstep {

/// A step's body, traced and compiled for inputs of one set of names and types.
class TracedStep {
 public:
  /// One run's arguments, as the back end takes them.
  struct Call {
    std::vector<Array> inputs;
    std::vector<backend::Buffer*> variables;
    StepContext context;
    /// Filled in only where there are other ranks.
    Fingerprint fingerprint;
  };

  TracedStep(const Strategy& strategy, const StepBody& body, const Feed& feed, bool is_retrace);

  /// Whether tracing again, for these inputs, would give the same graph.
  [[nodiscard]] bool serves(const Feed& feed) const;
  /// Does all that might fail on one rank alone.
  Call prepare(Feed feed);
  Arrays run(Call call);
  [[nodiscard]] Footprint footprint();
  /// Fails, with a batch size that fits, if a run would take more memory than the machine has.
  void require_memory() const;

 private:
  backend::Program& program();
  void trace(StepTrace& trace, const StepBody& body, const Feed& feed);
  [[nodiscard]] Array argument(const Feed& feed, const std::string& name, const Array& input) const;
  [[nodiscard]] Fingerprint fingerprint_for(const Feed& feed) const;

  Strategy strategy_;
  Named<Type> input_types_;
  graph::Replication replication_;
  std::vector<bool> input_is_read_;
  std::vector<std::string> output_names_;
  std::vector<Variable> variables_;
  std::vector<Flag::Reading> flags_;
  std::shared_ptr<const Reports> reports_;
  /// Until it is compiled.
  graph::Graph graph_;
  std::shared_ptr<backend::Program> program_;
  Footprint footprint_;
  std::uint64_t program_hash_ = 0;
  bool has_run_ = false;
};

}  // namespace lockstep
