// The back end for a TPU that is not there. libtpu holds the whole compiler, and needs only the
// machine's topology.
#include "backend/xla/pjrt/pjrt.hpp"
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

struct Machine {
  std::string topology;
  /// How the chips of the one host are laid out.
  std::vector<std::int64_t> chips;
  std::int64_t device_bytes;
};

const Named<Machine>& machines() {
  static const Named<Machine> all = {
      {"v5e-1", {"v5e:1x1", {1, 1, 1}, 16 * gibibyte}},
      {"v5e-4", {"v5e:2x2", {2, 2, 1}, 16 * gibibyte}},
      {"v5e-8", {"v5e:2x4", {2, 4, 1}, 16 * gibibyte}},
      {"v6e-1", {"v6e:1x1", {1, 1, 1}, 32 * gibibyte}},
      {"v6e-4", {"v6e:2x2", {2, 2, 1}, 32 * gibibyte}},
      {"v6e-8", {"v6e:2x4", {2, 4, 1}, 32 * gibibyte}},
  };
  return all;
}

struct MeasuredProgram : Program {
  explicit MeasuredProgram(std::int64_t size) : size(size) {}
  [[nodiscard]] std::int64_t bytes_per_device() const override { return size; }

  std::int64_t size;
};

class TpuTarget : public Backend {
 public:
  TpuTarget(const PJRT_Api& api, std::string name, MatrixPrecision precision)
      : name_(std::move(name)),
        machine_(machines()[name_]),
        topology_(api, machine_.topology, {{"chips_per_host_bounds", machine_.chips}}),
        precision_(precision) {}

  [[nodiscard]] std::string devices() const override { return "target " + name_; }
  [[nodiscard]] std::string signature() const override {
    return fmt::format("{} precision={}", devices(), static_cast<int>(precision_));
  }
  [[nodiscard]] int replicas() const override { return topology_.devices(); }
  [[nodiscard]] Traits traits() const override {
    return {.description = fmt::format("a TPU {}, to compile for", name_),
            .device_bytes = machine_.device_bytes,
            .precision = precision_};
  }

  std::shared_ptr<Program> compile(const graph::Graph& graph) override {
    return std::make_shared<MeasuredProgram>(topology_.compile(to_compile(graph, precision_).text));
  }

  std::unique_ptr<Buffer> upload(const Array& /*value*/) override { refuse_to_run(); }
  std::vector<Array> run(Program& /*program*/, std::span<const Array> /*inputs*/,
                         std::span<Buffer* const> /*variables*/) override {
    refuse_to_run();
  }

 private:
  [[noreturn]] void refuse_to_run() const {
    fail(ErrorKind::invalid_state, "\"tpu:{}\" is a target for check, and cannot run steps.", name_,
         Hint("On a TPU, use \"tpu\"."));
  }

  std::string name_;
  Machine machine_;
  pjrt::Topology topology_;
  MatrixPrecision precision_;
};

}  // namespace

std::unique_ptr<Backend> make_tpu_target(const std::string& machine, MatrixPrecision precision) {
  if (!machines().contains(machine)) {
    fail(ErrorKind::unknown_name, "there is no TPU target \"{}\".", machine,
         Hint("Choose from {}.", quoted_list(machines().names())));
  }
  const std::filesystem::path plugin = require_plugin(Platform::tpu);
  prepare_to_load(Platform::tpu, plugin);
  if (precision == MatrixPrecision::automatic) precision = MatrixPrecision::bf16;
  return std::make_unique<TpuTarget>(pjrt::load(plugin), machine, precision);
}

}  // namespace lockstep::backend::xla
