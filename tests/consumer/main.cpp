// Trains on the folder "photos", and fails unless the loss falls.
#include <iostream>
#include <lockstep/lockstep.hpp>
namespace ls = lockstep;

int main() try {
  const auto photos = ls::data::images("photos");
  const auto image = ls::input("image", {32, 32, 3}, ls::u8);
  const auto features = ls::models::small_cnn()(image);
  const ls::Model model(image, ls::Dense(std::ssize(photos.classes))(features));
  model.compile({.loss = ls::CrossEntropy(), .metrics = {ls::Accuracy()}});
  const auto train = photos.dataset.map(ls::image::decode("image", model.image_format()));
  const ls::History history = model.fit(train.shuffle().batch(16), {.epochs = 5});
  return history.back()["loss"] < history.front()["loss"] ? 0 : 1;
} catch (const ls::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
