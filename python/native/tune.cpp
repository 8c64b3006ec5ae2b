#include <sstream>

#include "module.hpp"

namespace lockstep::python {
namespace {

using namespace tune;
using Text = const std::string&;

/// Ctrl-C and the library's own errors mean to a scan what they do in C++. Any other exception
/// fails the trial, whose record then has its type, its text and its traceback.
Scores run_trial(const std::function<Scores(Trial)>& function, const Trial& trial) {
  try {
    return function(trial);
  } catch (const nb::python_error& error) {
    const Locked locked;
    if (!error.matches(PyExc_Exception))
      throw Error(ErrorKind::interrupted, "the scan was interrupted.",
                  {.cause = std::current_exception()});
    if (nb::hasattr(error.value(), "_thrown")) {
      std::rethrow_exception(*static_cast<std::exception_ptr*>(
          nb::cast<nb::capsule>(error.value().attr("_thrown")).data()));
    }
    throw std::runtime_error(
        fmt::format("{}: {}\n{}", nb::cast<std::string>(error.type().attr("__name__")),
                    nb::cast<std::string>(nb::str(error.value())), error.what()));
  }
}

}  // namespace

void bind_tune(nb::module_& module) {
  nb::class_<Range>(module, "Range").def("__init__", [](Range* self, const Texts& list) {
    new (self) Range(std::vector<Value>(list.begin(), list.end()));
  });
  module.def(
      "steps",
      [](double first, double end, int count) {
        Texts list;
        for (const Value& value : steps(first, end, count).list) list.push_back(value.text);
        return list;
      },
      Quick());
  module.def(
      "uniform",
      [](double low, double high, bool is_log) {
        return is_log ? log_uniform(low, high) : uniform(low, high);
      },
      Quick());

  nb::class_<Trial>(module, "Trial")
      .def_prop_ro("number", &Trial::number)
      .def(
          "text", [](const Trial& self, Text name) { return self.text(name); }, Quick())
      .def("epochs", &Trial::epochs, Quick())
      .def(
          "folder", [](const Trial& self) { return self.folder().string(); }, Quick())
      .def(
          "checkpoints", [](const Trial& self) { return self.checkpoints().folder.string(); },
          Quick());

  nb::class_<Results>(module, "Results")
      .def_ro("finished", &Results::finished)
      .def("table", [](const Results& self) { return (std::ostringstream() << self).str(); })
      .def(
          "best", [](const Results& self) { return self.best().number; }, Quick())
      .def("trials", [](const Results& self) {
        std::vector<std::tuple<std::int64_t, Named<std::string>, int, Scores, std::string, double>>
            all;
        all.reserve(self.trials.size());
        for (const Outcome& each : self.trials)
          all.emplace_back(each.number, each.parameters, static_cast<int>(each.status), each.scores,
                           each.error, each.seconds);
        return all;
      });

  module.def(
      "scan",
      [](Text folder, const Space& space, const std::function<Scores(Trial)>& function, Text metric,
         std::optional<bool> wants_lower, std::int64_t trials, double fraction, std::uint64_t seed,
         int halving, double time_limit, int parallel, int threads,
         const Named<std::string>& settings, bool overwrite, bool verbose) {
        const auto better = !wants_lower   ? Monitor::Better::automatic
                            : *wants_lower ? Monitor::Better::lower
                                           : Monitor::Better::higher;
        return scan(folder, space, std::bind_front(run_trial, function),
                    {{metric, better},
                     trials,
                     fraction,
                     seed,
                     halving,
                     std::chrono::duration<double>(time_limit),
                     parallel,
                     threads,
                     settings,
                     overwrite,
                     verbose});
      },
      Long());
}

}  // namespace lockstep::python
