// One rank of the jobs that tests/cluster starts: cluster_job SCENARIO [FOLDER]
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <mutex>
#include <set>
#include <thread>

#include "support/errors.hpp"
#include "support/strategies.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

void train(const data::Dataset& batches, FitOptions options = {}, std::uint64_t seed = 0) {
  const Model model = smooth_model(seed);
  model.compile(sgd_options());
  options.verbose = false;
  model.fit(batches, options);
}

/// Trains without end, but for what `act` does on one rank after three steps.
void disturb(bool is_chief, const std::function<void(FitProgress&)>& act) {
  int steps = 0;
  const Callback callback{.after_step = [&](FitProgress& progress) {
    if (++steps == 3 && !is_chief) act(progress);
  }};
  train(augmented_pictures(130, 26), {.epochs = 1000000, .callbacks = {callback}});
  say("stopped after " + std::to_string(steps) + " steps");
}

void count_decoded_rows() {
  std::atomic<int> decoded = 0;
  const auto count = [&](const Arrays& example) { return ++decoded, example; };
  train(data::arrays(pictures(200)).map(count).batch(20));
  say("decoded " + std::to_string(decoded));
}

void count_decoding_threads() {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto note = [&](const Arrays& example) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
    return example;
  };
  for (const auto& batch : data::arrays(pictures(200)).map(note).batch(20).pass(0))
    (void)batch.read();
  threads.erase(std::this_thread::get_id());
  say("threads " + std::to_string(threads.size()));
}

/// Only the rank that is not the chief is asked to end each call.
void interrupt_each_call(bool is_chief) {
  const Model model = smooth_model();
  model.compile(sgd_options());
  const Arrays examples = pictures(60);
  const auto get = [&](std::int64_t i) {
    return Arrays{{"image", examples["image"].row(i)}, {"label", examples["label"].row(i)}};
  };
  const data::Dataset batches = data::arrays(examples).batch(10);
  const data::Dataset skipping = data::from_function(60, get, {.skip_bad_records = true});
  std::string line;
  const auto interrupt = [&](int question, const std::function<void()>& call) {
    int asked = 0;
    const InterruptScope scope([&] { return ++asked == question && !is_chief; });
    line += error_from(call).kind() == ErrorKind::interrupted ? "interrupted " : "failed ";
  };
  interrupt(3, [&] { model.fit(batches, {.verbose = false}); });
  const Scores scores = model.evaluate(batches);
  interrupt(3, [&] { (void)model.evaluate(batches); });
  interrupt(3, [&] { (void)model.predict(batches); });
  interrupt(1, [&] { (void)model.evaluate(skipping); });
  say(line + (model.evaluate(batches) == scores ? "usable" : "changed"));
}

void run(const std::string& scenario, const std::filesystem::path& folder) {
  const Strategy strategy(strategy_names({"mpi"})[0]);
  const Scope scope = strategy.scope();
  const bool chief = strategy.is_chief();
  const auto spoil = [](Arrays example) {
    if (example["id"] == Array::scalar<std::string>("picture 39")) throw Error("it is spoilt.");
    return example;
  };
  const auto blacken = [&](Arrays example) {
    if (!chief) example.set("image", Array(u8, {8, 8, 3}));
    return example;
  };
  const Named<std::function<void()>> scenarios = {
      {"agree",
       [&] {
         const Trained run = train_ten_steps(strategy);
         if (chief) write_safetensors(folder / "weights.safetensors", run.weights);
       }},
      {"save",
       [&] {
         smooth_model().save(folder / "model");
         say(values_of(load(folder / "model")) == values_of(smooth_model()) ? "equal" : "other");
       }},
      {"resume",
       [&] {
         // Only the chief has the folder.
         const Model model = smooth_model();
         model.compile(sgd_options());
         model.fit(augmented_pictures(130, 26),
                   {.epochs = 3,
                    .verbose = false,
                    .checkpoints = {.folder = chief ? folder / "checkpoints" : "/nowhere"}});
         model.save(folder / "model");
       }},
      {"begin",
       [&] {
         train(augmented_pictures(130, 26), {.checkpoints = {.folder = folder / "checkpoints"}});
       }},
      {"capacity",
       [&] {
         const Function step = strategy.function([](const Tensors& in) { return in; });
         say("capacity " + std::to_string(step.check({{"x", Array(f32, {4})}}).capacity_bytes));
       }},
      {"reopen",
       [] {
         for (const char* name : {"gpu:2", "gpu:1", "gpu:3"})
           say(std::to_string(Strategy(name).replicas()));
         Strategy("gpu", {.visible_devices = {2, 3}});
       }},
      {"count", count_decoded_rows},
      {"decoders", count_decoding_threads},
      {"interrupt", [&] { interrupt_each_call(chief); }},
      {"stop", [&] { disturb(chief, [](FitProgress& progress) { progress.stop = true; }); }},
      {"throw", [&] { disturb(chief, [](FitProgress&) { throw Error("the callback broke."); }); }},
      {"quit", [&] { disturb(chief, [](FitProgress&) { std::exit(0); }); }},
      {"kill", [&] { disturb(chief, [](FitProgress&) { kill(getpid(), SIGKILL); }); }},
      {"bad_example", [&] { train(data::arrays(pictures(40)).map(spoil).batch(20)); }},
      {"other_program", [&] { train(augmented_pictures(40, chief ? 20 : 10)); }},
      {"other_order", [&] { train(augmented_pictures(40, 20).with_seed(chief ? 0 : 1)); }},
      {"other_length", [&] { train(data::arrays(pictures(chief ? 40 : 60)).batch(20)); }},
      {"other_pixels", [&] { train(data::arrays(pictures(40)).map(blacken).batch(20)); }},
      {"other_weights", [&] { train(data::arrays(pictures(40)).batch(20), {}, chief ? 0 : 1); }},
  };
  scenarios[scenario]();
}

}  // namespace
}  // namespace lockstep::test

int main(int argc, char** argv) try {
  lockstep::test::run(argv[1], argc > 2 ? argv[2] : ".");
} catch (const std::exception& error) {
  std::cerr << std::string(error.what()) + '\n';
  return 1;
}
