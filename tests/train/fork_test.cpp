#include <sys/wait.h>
#include <unistd.h>

#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

/// Large enough to be shared among threads, with a grouped convolution, which is oneDNN's.
Arrays train_on_threads() {
  const Scope scope = Strategy("cpu", {.threads = 3}).scope();
  const Model model = Sequential(input("image", {8, 8, 3}, u8),
                                 {Rescaling(1.0 / 255), Conv2D(64, 3, {.padding = same}),
                                  Conv2D(64, 3, {.groups = 2}), Flatten(), Dense(3)});
  model.compile(sgd_options());
  model.fit(augmented_pictures(96, 32), {.verbose = false});
  return values_of(model);
}

TEST(Fork, AChildTrainsToTheBitsOfItsParent) {
  const Arrays expected = train_on_threads();
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(train_on_threads() == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lockstep::test
