// Takes the place of pjrt/ in a build that lacks PJRT's header.
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

[[noreturn]] void fail_without_xla() {
  fail("this build has no XLA.\n  Run scripts/setup --xla cpu, and build again.");
}

}  // namespace

std::unique_ptr<Backend> make_backend(Platform, int, MatrixPrecision) { fail_without_xla(); }

std::unique_ptr<Backend> make_tpu_target(const std::string&, MatrixPrecision) {
  fail_without_xla();
}

}  // namespace lockstep::backend::xla
