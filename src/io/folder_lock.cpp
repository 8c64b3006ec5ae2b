#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/file.hpp"
#include "lockstep/files.hpp"

namespace lockstep {

FolderLock::FolderLock(const std::filesystem::path& folder, Location where) {
  const CallSite site(where);
  io::make_folders(folder);
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) io::fail_to_write(folder, errno);
  descriptor_ = {new int(descriptor), [](const int* owned) {
                   close(*owned);
                   delete owned;
                 }};
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    io::remove_temporaries(folder);
  } else if (errno == EWOULDBLOCK) {
    fail(ErrorKind::invalid_state, "{} is in use by another run.", Subject(folder.string()),
         Hint("Wait for that to end, or choose another folder."));
  }
}

}  // namespace lockstep
