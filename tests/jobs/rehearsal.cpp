// Estimates a training step on more threads than this machine has, and prints it as JSON.
//   rehearsal --model=NAME --size=N --batch=N --threads=N --steps=N [--strategy=cpu:N]
//
// The step is compiled for those threads, and run on one. This program takes the place of the pool,
// and times every chunk and all that lies between. Each chunk then goes to whichever thread would
// be free first, as in the pool. Caches, memory bandwidth and waking threads are not modelled.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <map>
#include <span>
#include <utility>

#include "backend/cpu/thread_pool.hpp"
#include "lockstep/lockstep.hpp"

namespace ls = lockstep;

namespace {

struct Event {
  enum class Kind : std::uint8_t { fork, end_of_chunk, join, end_of_step };

  Kind kind;
  /// Since the event before.
  double seconds;
  int threads;
};

std::vector<Event> events;

/// By this thread's own clock, which other processes do not advance.
void note(Event::Kind kind, int threads = 0) {
  static double last = 0;
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  const double now = static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  events.push_back({kind, now - std::exchange(last, now), threads});
}

/// The time from here to the end of the present chunk or step, for which `next` moves past it.
double span_from(std::vector<Event>::const_iterator& next) {
  double span = 0;
  for (; next->kind == Event::Kind::fork; ++next) {
    span += next->seconds;
    std::vector<double> busy(next++->threads);
    while (next->kind != Event::Kind::join) *std::ranges::min_element(busy) += span_from(next);
    span += std::ranges::max(busy) + next->seconds;
  }
  return span + next++->seconds;
}

}  // namespace

/// The linker sends every call of `run_in_pool` here.
void rehearse(int threads, std::int64_t chunks, const void* context,
              ls::backend::cpu::ChunkFunction function) asm(LOCKSTEP_STAND_IN);

void rehearse(int threads, std::int64_t chunks, const void* context,
              ls::backend::cpu::ChunkFunction function) {
  note(Event::Kind::fork, threads);
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    function(context, 0, chunk);
    note(Event::Kind::end_of_chunk);
  }
  note(Event::Kind::join);
}

int main(int argc, char** argv) {
  std::map<std::string, std::string> options = {{"--strategy", "cpu"}};
  for (const std::string word : std::span(argv, argc).subspan(1)) {
    options[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  const std::int64_t size = std::stoll(options.at("--size"));
  const std::int64_t batch = std::stoll(options.at("--batch"));
  const ls::Strategy strategy(options["--strategy"],
                              {.threads = std::stoi(options.at("--threads"))});
  const ls::Scope scope = strategy.scope();
  const ls::Model model = ls::recipes::make_classifier(options.at("--model"), size, 104);
  const ls::Adam adam;
  const ls::Function step = strategy.function([&](const ls::Tensors& in) -> ls::Tensors {
    const ls::Tensor logits = model(in["image"], ls::training);
    const ls::Tensor loss = ls::mean(ls::cross_entropy(logits, in["label"]));
    adam.apply_gradients(ls::gradients(loss, model.trainable_variables()));
    return {{"loss", loss}};
  });
  const ls::Arrays inputs = {{"image", ls::Array(ls::u8, {batch, size, size, 3})},
                             {"label", ls::Array(ls::i32, {batch})}};

  // Every step has the same events. The least time for each leaves out compiling and the noise.
  std::vector<Event> least;
  for (int number = 0; number <= std::stoi(options.at("--steps")); ++number) {
    events.clear();
    step(inputs);
    note(Event::Kind::end_of_step);
    if (least.size() != events.size()) least = events;
    for (std::size_t i = 0; i < least.size(); ++i) {
      least[i].seconds = std::min(least[i].seconds, events[i].seconds);
    }
  }
  double work = 0;
  for (const Event& event : least) work += event.seconds;
  auto first = least.cbegin();
  std::printf("{\"work_ms\": %.3f, \"busiest_ms\": %.3f, \"forks\": %td}\n", 1000 * work,
              1000 * span_from(first), std::ranges::count(least, Event::Kind::fork, &Event::kind));
}
