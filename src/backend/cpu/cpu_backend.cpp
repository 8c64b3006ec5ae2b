#include "backend/cpu/cpu_backend.hpp"

#include <sys/mman.h>

#include <mutex>

#include "backend/cpu/program.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "core/fail.hpp"
#include "core/machine.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Shares its memory with the arrays that it was given or gave out, until a step writes to it.
class HostBuffer : public Buffer {
 public:
  HostBuffer(const Array& value, int replicas) : copies(replicas, value) {}
  [[nodiscard]] Array download() const override { return copies.values[0]; }

  CpuProgram::Copies copies;
};

/// The memory of whichever program is running. It grows to the largest, and never shrinks.
class Arena {
 public:
  std::byte* reserve(std::size_t size) {
    if (size > size_ || !memory_) {
      size_ = 0;
      memory_.reset();
      memory_ = allocate(size);
      size_ = size;
      ask_for_huge_pages();
    }
    return static_cast<std::byte*>(memory_.get());
  }

 private:
  /// They spare the first step most of its page faults, and every step its TLB misses.
  void ask_for_huge_pages() const {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    void* start = memory_.get();
    std::size_t size = size_;
    if (std::align(huge_page, huge_page, start, size) != nullptr) {
      madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
    }
  }

  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

/// Ranks must run one program, so they take bf16 only if every one of them has the instructions.
MatrixPrecision best_precision(Transport& transport) {
  std::vector<std::int32_t> has_bf16(transport.local_replicas(), simd::has_native_bf16() ? 1 : 0);
  std::vector<std::byte*> copies;
  copies.reserve(has_bf16.size());
  for (std::int32_t& each : has_bf16) copies.push_back(reinterpret_cast<std::byte*>(&each));
  transport.all_reduce(copies, {i32, {}}, graph::Reduction::min);
  return has_bf16[0] == 1 ? MatrixPrecision::bf16 : MatrixPrecision::f32;
}

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(Options options) : options_(std::move(options)) {
    if (options_.precision == MatrixPrecision::tf32) options_.precision = MatrixPrecision::f32;
    if (options_.precision == MatrixPrecision::automatic) {
      options_.precision = best_precision(*options_.transport);
    }
  }

  [[nodiscard]] std::string devices() const override { return options_.devices; }
  [[nodiscard]] int replicas() const override { return options_.transport->replicas(); }
  [[nodiscard]] std::string signature() const override {
    return fmt::format("{} threads={} fuse={} precision={}", devices(), options_.threads,
                       options_.fuse, static_cast<int>(options_.precision));
  }
  [[nodiscard]] Traits traits() const override {
    return {.description = fmt::format("the CPU engine, on {} thread{}", options_.threads,
                                       options_.threads == 1 ? "" : "s"),
            .device_bytes = available_memory() / options_.transport->replicas_on_machine(),
            .uses_host_memory = true,
            .precision = options_.precision,
            .instruction_set =
                std::string(simd::instruction_set(options_.precision == MatrixPrecision::bf16))};
  }

  std::unique_ptr<Buffer> upload(const Array& value) override {
    return std::make_unique<HostBuffer>(value, options_.transport->local_replicas());
  }

  std::shared_ptr<Program> compile(const Graph& graph) override {
    return std::make_shared<CpuProgram>(graph, options_);
  }

  std::vector<Array> run(Program& program, std::span<const Array> inputs,
                         std::span<Buffer* const> variables) override {
    auto& compiled = static_cast<CpuProgram&>(program);
    const std::scoped_lock lock(running_);
    values_.clear();
    for (Buffer* buffer : variables) values_.push_back(&static_cast<HostBuffer*>(buffer)->copies);
    Transport& transport = *options_.transport;
    try {
      frame_.arena = arena_.reserve(transport.local_replicas() * compiled.arena_size());
      return compiled.run(inputs, values_, frame_, transport,
                          options_.profile ? &profile_ : nullptr);
    } catch (const std::exception& error) {
      // The arena may have been given up for a larger one.
      frame_.packed.clear();
      transport.abandon(error.what());
      throw;
    }
  }

  [[nodiscard]] std::vector<ProfileRow> profile() const override { return profile_.rows(); }

 private:
  Options options_;
  Profile profile_;
  std::mutex running_;
  Arena arena_;
  CpuProgram::Frame frame_;
  std::vector<CpuProgram::Copies*> values_;
};

}  // namespace

Bf16Products best_bf16_products() {
  return simd::has_amx() ? Bf16Products::onednn : Bf16Products::own;
}

bool processor_has(std::string_view instruction_set) {
  return simd::processor_has(instruction_set);
}

std::unique_ptr<Backend> make_backend(const Options& options) {
  simd::limit_instruction_set();
  return std::make_unique<CpuBackend>(options);
}

}  // namespace lockstep::backend::cpu
