// DELF, trained by a loop of its own that logs from inside its step, on any strategy:
//   landmarks TRAIN RUN [STRATEGY] [STEPS] [BACKBONE] [SIZE]
//   landmarks "gld/train-*" runs/landmarks tpu 500000
// Then try `tensorboard --logdir RUN/logs` and `lockstep retrieve RUN --index A --queries B`.
#include <cstdio>
#include <lockstep/delf.hpp>
#include <lockstep/lockstep.hpp>

namespace ls = lockstep;

/// Each image, dimmed where the attention is low, at the size of the attention's map.
ls::Tensor attended(const ls::Tensor& images, const ls::Tensor& attention) {
  const ls::Tensor small = ls::average_pool2d(ls::cast(images, ls::f32), 16, {.padding = ls::same});
  return small / 255 * attention / ls::max(attention, {1, 2}, ls::keep_dims);
}

int main(int argc, char** argv) try {
  if (argc < 3) {
    throw std::runtime_error("usage: landmarks TRAIN RUN [STRATEGY] [STEPS] [BACKBONE] [SIZE]");
  }
  const std::filesystem::path run = argv[2];
  const ls::Strategy strategy(argc > 3 ? argv[3] : "cpu");
  const std::int64_t steps = argc > 4 ? std::stoll(argv[4]) : 1000;
  const std::string backbone = argc > 5 ? argv[5] : "resnet50";
  const std::int64_t size = argc > 6 ? std::stoll(argv[6]) : 321;
  if (exists(run)) throw std::runtime_error(run.string() + " exists already: choose another RUN.");

  // The landmarks' ids may be sparse: labels are positions in `landmarks.classes`.
  const ls::data::ImageSet landmarks = ls::data::images(argv[1]);
  const ls::data::Pass batches =
      landmarks.dataset
          .map(ls::image::random_resized_crop("image", {.size = {size, size}, .min_area = 0.25}))
          .shuffle()
          .repeat()
          .batch(32)
          .pass(0);

  const ls::Scope scope = strategy.scope();
  const ls::models::Delf model(ls::input("image", {size, size, 3}, ls::u8),
                               std::ssize(landmarks.classes), {.backbone = backbone});
  model.set_classes(landmarks.classes);
  const ls::Schedule rise = ls::warmup(200);
  const ls::Schedule fall = ls::cosine_decay(std::max<std::int64_t>(steps, 1));
  const ls::SGD optimizer({.learning_rate = 0.01,
                           .momentum = 0.9,
                           .schedule = [=](const ls::Tensor& at) { return rise(at) * fall(at); },
                           .clip = {.global_norm = 10}});

  const ls::Function step = strategy.function([&](const ls::Tensors& batch) -> ls::Tensors {
    const ls::models::DelfOutputs outputs = model.outputs(batch["image"], ls::training);
    const ls::models::DelfLosses losses = model.losses(outputs, batch["label"]);
    optimizer.apply_gradients(ls::gradients(losses.total, model.trainable_variables()));

    // Each is of the whole batch, however many replicas share it.
    ls::summary::scalar("loss/global", ls::mean(losses.global));
    ls::summary::scalar("loss/attention", ls::mean(losses.attention));
    ls::summary::scalar("loss/reconstruction", ls::mean(losses.reconstruction));
    ls::summary::scalar("sparsity/conv4", ls::mean(ls::cast(outputs.conv4 == 0, ls::f32)));
    ls::summary::histogram("attention/scores", outputs.attention);
    ls::summary::image("attention/images", attended(batch["image"], outputs.attention));
    return {{"loss", losses.total}};
  });

  const std::int64_t every = std::clamp<std::int64_t>(steps / 10, 1, 100);
  const ls::summary::Writer writer(run / "logs", {.every = every});
  for (std::int64_t done = 1; done <= steps; ++done) {
    const ls::Arrays results = step(batches[done - 1]);
    if (done % every == 0 && strategy.is_chief()) {
      std::printf("step %ld  loss %.4f\n", done, results["loss"].item());
    }
  }
  model.save(run);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
