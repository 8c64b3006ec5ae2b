// A subclassed model, trained by a loop of its own, on any strategy:
//   custom_loop TRAIN VAL [STRATEGY] [EPOCHS]
//   mpirun -n 4 custom_loop TRAIN VAL mpi
// TRAIN and VAL are labelled images: TFRecords, class folders or IDX files.
#include <cstdio>
#include <lockstep/lockstep.hpp>

namespace ls = lockstep;

constexpr ls::image::Format format{.size = {32, 32}};

class Net : public ls::Module {
 public:
  explicit Net(std::int64_t classes) : head_(classes, {.penalty = {.l2 = 1e-4}}) {
    for (const int filters : {16, 32, 64}) {
      stages_.emplace_back(ls::Conv2D(filters, 3, {.padding = ls::same, .use_bias = false}),
                           ls::BatchNorm({.momentum = 0.9}));
    }
  }

  ls::Tensor call(const ls::Tensor& pixels) override {
    ls::Tensor x = ls::cast(pixels, ls::f32) / 255;
    for (const auto& [conv, norm] : stages_) x = ls::average_pool2d(ls::swish(norm(conv(x))), 2);
    return head_(dropout_(ls::reshape(x, {x.shape()[0], -1})));
  }

 private:
  std::vector<std::pair<ls::Conv2D, ls::BatchNorm>> stages_;
  ls::Dropout dropout_{0.2};
  ls::Dense head_;
};

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: custom_loop TRAIN VAL [STRATEGY] [EPOCHS]");
  const ls::Strategy strategy(argc > 3 ? argv[3] : "cpu");
  const int epochs = argc > 4 ? std::stoi(argv[4]) : 5;

  // 64 is the global batch, however many replicas share it.
  const ls::data::ImageSet images = ls::data::images(argv[1]);
  const auto train = images.dataset.map(ls::image::decode("image", format))
                         .map(ls::image::random_crop("image", {.padding = 2}))
                         .shuffle()
                         .batch(64);
  const auto val = ls::data::images(argv[2], {.classes = images.classes})
                       .dataset.map(ls::image::decode("image", format))
                       .batch(64);

  const ls::Scope scope = strategy.scope();
  const ls::Model model(ls::input("image", {32, 32, 3}, ls::u8), Net(std::ssize(images.classes)));
  const ls::Adam optimizer({.learning_rate = 3e-3,
                            .schedule = ls::cosine_decay(epochs * train.batches()),
                            .clip = {.global_norm = 5}});
  const ls::Mean train_loss;
  const ls::Accuracy accuracy;
  const ls::MacroRecall recall;

  // Steps are written for the whole batch. Nothing is scaled by the number of replicas.
  const ls::Function train_step = strategy.function([&](const ls::Tensors& batch) -> ls::Tensors {
    const ls::Tensor losses =
        ls::cross_entropy(model(batch["image"], ls::training), batch["label"]);
    const ls::Tensor loss = ls::mean(losses) + model.penalty();
    optimizer.apply_gradients(ls::gradients(loss, model.trainable_variables()));
    train_loss.update(losses);
    return {};
  });
  const ls::Function test_step = strategy.function([&](const ls::Tensors& batch) -> ls::Tensors {
    const ls::Tensor logits = model(batch["image"]);
    accuracy.update(logits, batch["label"]);
    recall.update(logits, batch["label"]);
    return {};
  });

  for (int epoch = 0; epoch < epochs; ++epoch) {
    train_loss.reset();
    accuracy.reset();
    recall.reset();
    for (const auto& batch : train.pass(epoch)) train_step(batch);
    for (const auto& batch : val.pass(0)) test_step(batch);
    if (!strategy.is_chief()) continue;
    std::printf("epoch %d  loss %.4f  val_accuracy %.4f  val_macro_recall %.4f\n", epoch + 1,
                train_loss.result(), accuracy.result(), recall.result());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
