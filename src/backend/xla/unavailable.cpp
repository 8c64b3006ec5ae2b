// Takes the place of pjrt/ in a build that lacks PJRT's header.
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

[[noreturn]] void fail_without_xla() {
  fail(ErrorKind::unavailable, "this build has no XLA.",
       Hint("Run pip install xla-cpu-pjrt, and build again with -DPJRT_INCLUDE_DIR set to the "
            "folder of its pjrt_c_api.h."));
}

}  // namespace

std::unique_ptr<Backend> make_backend(Platform, int, const StrategyOptions&,
                                      const std::shared_ptr<Cluster>&) {
  fail_without_xla();
}

std::unique_ptr<Backend> make_target(Platform, const std::string&, const StrategyOptions&) {
  fail_without_xla();
}

}  // namespace lockstep::backend::xla
